"""Rendered scenes, awkward inputs, servers and scorers, for the tests and the benchmarks."""
