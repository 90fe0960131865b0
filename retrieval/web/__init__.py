"""The draw-to-search page and the JSON API under it. These need the `web` extra."""
