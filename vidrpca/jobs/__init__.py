"""One video's run: the pipeline and its threads."""
