"""Residuals in; masks, boxes and events out."""
