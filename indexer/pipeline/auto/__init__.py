"""Choosing the preset and the split from a sample of a collection."""
