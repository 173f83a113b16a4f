"""Frames from and to files and streams. Knows nothing of the analysis."""
