"""Many clips, on this machine or a cluster, with a summary of them all."""
