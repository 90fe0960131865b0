"""Items as files that other programs read, and that can be indexed again with the same labels."""
