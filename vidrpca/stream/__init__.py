"""The online and the exact separator, and the rendering of their layers."""
