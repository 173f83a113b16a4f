"""Where results go: their names, their protection and their formats."""
