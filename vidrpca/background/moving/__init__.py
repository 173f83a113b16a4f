"""The background while the camera moves: the frames around a key frame, warped into its view."""
