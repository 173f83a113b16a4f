"""Where clips and parts are split: in local processes, or on a Dask cluster."""
