"""Arguments, progress and messages only."""
