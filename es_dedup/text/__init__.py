"""Text handling that the methods share."""
