"""Selective update: which changes stay out of the background, and which enter it."""
