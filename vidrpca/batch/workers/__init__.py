"""Where a batch's clips are split: in local processes, or on a Dask cluster."""
