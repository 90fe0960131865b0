"""How well an index finds images of a query's own class."""
