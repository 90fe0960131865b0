"""The headings by which a table's columns, and an annotation's attributes, are known."""

import re

# Headings, in lower case and without punctuation. An earlier line wins over a later one.
HEADINGS = {
    "path": (
        "path filepath imagepath imgpath relativepath file filename image imagefile imagename"
        " imagefilename img fname picture photo scan",
    ),
    "label": (
        "label labels",
        "class classname labelname category categoryname",
        "character char letter glyph digit symbol species transcription text tag target",
        "classid labelid categoryid name type",
    ),
    "group": (
        "group groups groupid groupname",
        "writer writerid scribe hand author",
        "manuscript document",
    ),
    "centre x": ("xcenter xcentre centerx centrex cx xc",),
    "centre y": ("ycenter ycentre centery centrey cy yc",),
    "x": ("x left xmin minx x0", "x1 xtl hpos"),
    "y": ("y top ymin miny y0", "y1 ytl vpos"),
    "width": ("width w",),
    "height": ("height h",),
    "right": ("right xmax maxx x2 xbr", "x1"),
    "bottom": ("bottom ymax maxy y2 ybr", "y1"),
    "image width": ("imagewidth imgwidth originalwidth pagewidth",),
    "image height": ("imageheight imgheight originalheight pageheight",),
}
KNOWN = {word for lines in HEADINGS.values() for line in lines for word in line.split()}
_BOX_FIELDS = ("centre x", "centre y", "x", "y", "width", "height", "right", "bottom")
_BOX_HEADINGS = {word for field in _BOX_FIELDS for line in HEADINGS[field] for word in line.split()}
PATH_HEADINGS = set(HEADINGS["path"][0].split())
NEVER_STEMS = KNOWN - PATH_HEADINGS - {"name"}
_UNIT_OR_PUNCTUATION = re.compile(r"\(.*\)|\[.*\]|[\W_]+px$|[\W_]")
BOX_PREFIX = re.compile(r"^(boundingbox|bbox|bndbox|box|bb|rect|roi|region)(?=.)")
_UNIT_SUFFIX = re.compile(r"(pixels?|pct|percent|fraction|norm|normali[sz]ed|rel|relative|mm|cm)$")
UNITS = {
    "pixel": re.compile(r"[\W_](px|pixels?)\W*$"),
    "per cent": re.compile(r"%|[\W_](pct|per ?cent)\W*$"),
    "fraction": re.compile(r"[\W_](fraction|norm|normali[sz]ed|rel|relative)\W*$"),
    "length": re.compile(r"[\W_](mm|cm|in|inch|inches|pt)\W*$"),
}
PAGE_HEADINGS = ("page", "pagenumber", "pageno", "pagenum")
JSON_CELL = re.compile(r"""\[\s*\{|\[\s*\[\s*[-\d]|\{\s*(["'].*["']\s*:|\}$)|\[".*"\]$""")


def plain_heading(text: str) -> str:
    """A heading in lower case, without punctuation, and without a box's prefix and unit."""
    plain = _UNIT_OR_PUNCTUATION.sub("", text.casefold())
    if plain in KNOWN:
        return plain
    bare = BOX_PREFIX.sub("", _UNIT_SUFFIX.sub("", plain))
    return bare if bare in _BOX_HEADINGS else plain
