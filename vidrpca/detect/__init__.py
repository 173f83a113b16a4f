"""From a frame and its background to masks, boxes and events."""
