"""Registration of frames, and their division into shots."""
