"""From ink to a Shape: contours, poses, and one recipe for each preset."""
