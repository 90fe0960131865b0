"""From a Picture to each item's ink."""
