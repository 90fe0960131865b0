"""From files, bytes and arrays to Pictures."""
