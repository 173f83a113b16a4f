"""What the sections share: inputs, measuring and printing."""
