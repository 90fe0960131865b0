"""Annotation files: one module reads each format, and `formats` holds the table of them."""
