"""Cameras, web addresses and pipes."""
