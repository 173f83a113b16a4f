"""The processors that hold the matrices."""
