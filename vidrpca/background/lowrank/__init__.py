"""The low-rank fit: a window's columns, its convex solve, and the lift to every pixel."""
