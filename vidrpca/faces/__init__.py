"""Shadow removal for folders of faces."""
