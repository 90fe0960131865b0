"""Drawings as plain data, their SVG, and the drawing of a bare Shape."""
