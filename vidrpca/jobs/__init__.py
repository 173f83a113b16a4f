"""One video, a batch, a folder of faces: wires the layers together."""
