"""Draws the demo clip and the manual's pictures."""
