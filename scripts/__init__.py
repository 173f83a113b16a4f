"""Benchmarks, baselines and the renderers of test data. Not part of the installed package."""
