"""Where items and their labels come from: folders and label files."""
