"""Frames in, backgrounds out: camera tracking, memory, the solve of each window and its lift."""
