"""The steps that find writing on a page: its ink, its lines, and what a region owns."""
