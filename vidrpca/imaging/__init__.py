"""Picture operations, and the small picture that is analysed."""
