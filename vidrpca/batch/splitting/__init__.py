"""What a worker does with a batch's clips."""
