"""The icon and emoji families that the artwork network is fitted on, as ink with names.

They are read from Iconify's npm packages, `@iconify-json/FAMILY`.
"""

import io
import json
import re
from collections import defaultdict
from contextlib import suppress

import artwork_styles as styles
import numpy as np
import resvg_py
from PIL import Image

from indexer.errors import NoShapeError
from indexer.reading.picture import Picture
from indexer.segmentation.artwork import find_artwork
from indexer.shapes.artwork_edges import DETAIL

# For each family, the names to take. The group is the name without its style.
ICONS = {
    "tabler": r"(?!.*-filled$)(.*)",
    "ph": r"(?!.*-(?:light|duotone)$)(.*?)(?:-thin|-bold|-fill)?",
    "mdi": r"(.*?)(?:-outline)?",
    "ri": r"(.*?)(?:-line|-fill)?",
    "mingcute": r"(.*?)(?:-line|-fill)",
    "fluent": r"(.*)-24-(?:regular|filled)",
    "material-symbols": r"(?!.*-(?:sharp|rounded)$)(.*?)(?:-outline)?",
    "solar": r"(.*)-(?:linear|bold)",
    "f7": r"(.*?)(?:-fill)?",
    "bx": r"(?!bx[sl]?-)(.*)",
    "majesticons": r"(.*?)(?:-line)?",
    "gravity-ui": r"(.*?)(?:-fill)?",
    **dict.fromkeys(("teenyicons", "flowbite", "iconoir"), r"(.*?)(?:-outline|-solid)?"),
    "tdesign": r"(.*?)(?:-filled)?",
    **dict.fromkeys(("bxs", "carbon", "cil", "hugeicons", "icon-park-outline", "uil"), r"(.*)"),
}
EMOJI = dict.fromkeys(
    (
        *("twemoji", "fluent-emoji", "fluent-emoji-flat", "fluent-emoji-high-contrast"),
        *("emojione", "emojione-monotone", "fxemoji", "streamline-emojis"),
    ),
    r"(?!.*skin-tone|flag-|family-|couple-|kiss-|man-|woman-)(.*)",
)
SYNONYMS = {"add": "plus", "close": "x", "xmark": "x", "account": "user", "person": "user"}
SYNONYMS |= {"document": "file", "subtract": "minus", "slash": "off", "checkmark": "check"}
SIDE = 80

# Each restyling, with the share of drawings that get it.
ICON_STYLES = {styles.filled: 0.1, styles.sketched: 0.04, styles.bold: 0.03, styles.on_tile: 0.12}
ICON_STYLES |= {styles.as_jpeg: 0.03}
EMOJI_STYLES = {styles.sketched: 0.25, styles.on_white: 0.1, styles.as_jpeg: 0.15}
EMOJI_STYLES |= {styles.on_dark: 0.2, styles.on_tile: 0.05}


def icon_key(name):
    """`circle-plus` and `add-circle` are one name, but `left-right` and `right-left` are two."""
    words = [SYNONYMS.get(word, word) for word in name.split("-")]
    return " ".join(sorted(words, key=lambda word: word in ("circle", "square", "off")))


def named_svgs(packages, families, key):
    """Each name's drawings, as (family, markup)."""
    named = defaultdict(list)
    for family, pattern in families.items():
        package = json.loads((packages / family / "icons.json").read_text())
        for name, icon in package["icons"].items():
            if (match := re.fullmatch(pattern, name)) and not icon.get("hidden"):
                box = {"left": 0, "top": 0, "width": 16, "height": 16} | package | icon
                markup = (
                    '<svg xmlns="http://www.w3.org/2000/svg" '
                    'viewBox="{left} {top} {width} {height}">{body}</svg>'
                )
                named[key(match[1])].append((family, markup.format_map(box)))
    return named


def rendered(markup, side=SIDE):
    png = resvg_py.svg_to_bytes(markup, width=side, height=side)
    return np.array(Image.open(io.BytesIO(png)))


def ink_of(pixels):
    image = Image.fromarray(pixels)
    return find_artwork(Picture(image, *image.size), detail=DETAIL).ink


def groups(packages, families, key, restylings, rng):
    """Yield each name that several families draw, with its (family, ink) in every style."""
    for name, drawings in sorted(named_svgs(packages, families, key).items()):
        sources = {family for family, _ in drawings}
        if len(sources) < 2 and not (sources == {"tabler"} and "brand" not in name):
            continue
        inks = []
        for family, markup in drawings:
            with suppress(NoShapeError, ValueError):
                pixels = rendered(markup)
                inks.append((family, ink_of(pixels)))
                chosen = [style for style, share in restylings.items() if rng.random() < share]
                if len(sources) < 2:
                    chosen = dict.fromkeys([*chosen, styles.filled])
                inks += [(family, ink_of(style(pixels, rng))) for style in chosen]
        if len(inks) > 1:
            yield name, inks


def fitting_sets(packages):
    """The groups of icons and those of emoji, each in the order of their names."""
    rng = np.random.default_rng(0)
    return (
        list(groups(packages, ICONS, icon_key, ICON_STYLES, rng)),
        list(groups(packages, EMOJI, lambda name: name.replace("-", ""), EMOJI_STYLES, rng)),
    )
