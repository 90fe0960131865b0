"""From a snapshot and a Shape to hits."""
