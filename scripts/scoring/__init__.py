"""Scores of masks and backgrounds against ground truth, and changed copies of labelled clips."""
