"""Each pixel's score against the background: for regions, and for spots."""
