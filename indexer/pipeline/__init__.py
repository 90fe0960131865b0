"""The jobs that write an index: building, editing, upgrading and checking it."""
