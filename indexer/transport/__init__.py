"""Exact EMD, its lower bounds and alignment."""
