"""Compiling and caching kernels, vector lanes, threads, workers and progress."""
