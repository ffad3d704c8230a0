"""The recent past of a video as a camera, a background and the things that move in front of it."""
