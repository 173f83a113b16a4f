"""Folders of images, stacks and arrays."""
