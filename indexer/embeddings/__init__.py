"""Shapes as vectors whose L1 distance follows the EMD, and short sketches of those."""
