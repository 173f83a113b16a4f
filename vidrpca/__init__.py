"""Streaming robust PCA for video from a fixed camera."""

__version__ = "0.1.0"
