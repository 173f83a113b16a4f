"""Demuxing, decoding and timing, for files and live sources."""
