"""Where a solve's matrices are kept: in memory, on disk or on a cluster's workers."""
