"""Writers of pictures, into files that are already open."""
