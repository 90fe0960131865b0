"""The names that options take. The command line's help imports this, so it imports nothing."""

INK_COLOURS = ("dark", "light")
POLARITIES = ("auto", *INK_COLOURS)
FRAMES = ("keep", "drop")  # what becomes of a frame or rule that may belong to the shape
INVARIANCES = ("none", "mirror", "rotation", "both")
FAMILIES = ("none", "translation", "rigid", "similarity", "affine")  # each holds those before it
