"""A batch's page: one file, made of these parts and the clips' results."""
