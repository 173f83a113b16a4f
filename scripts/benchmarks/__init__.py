"""Measurements of speed and quality. Each module is a section with a `main(argv)`."""
