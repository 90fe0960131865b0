"""Fitting a recipe's weights, so that the EMD ranks an item's own class first."""
