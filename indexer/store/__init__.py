"""The index on disk: the SQLite catalogue and what is derived from it."""
