"""The background model of a shot, and its updates."""
