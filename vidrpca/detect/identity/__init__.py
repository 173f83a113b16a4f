"""Each object's identity, from frame to frame."""
