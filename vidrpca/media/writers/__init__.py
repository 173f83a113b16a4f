"""Writers for each kind of output, and the staging that keeps unfinished ones out of sight."""
