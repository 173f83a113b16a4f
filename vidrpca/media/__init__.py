"""Frames and timestamps from and to files, folders and streams. Knows nothing of solvers."""
