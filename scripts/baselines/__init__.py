"""Other ways to do the same jobs, for the benchmarks to compare with."""
