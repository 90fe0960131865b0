"""Ding and Xu's median point-set, and class prototypes made with it."""
