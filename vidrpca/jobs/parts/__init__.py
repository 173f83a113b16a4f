"""A long file in parts that run side by side, each a chain of pieces that outlive a kill."""
