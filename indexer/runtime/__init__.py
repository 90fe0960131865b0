"""Compiling and caching kernels, vector lanes, threads, workers, progress and file operations."""
