"""A synthetic page of handwriting, made of the demo's glyphs."""

import numpy as np
from PIL import Image, ImageChops, ImageOps

from indexer.region import Box
from retrieval.demo.glyphs import draw_glyph

WORDS = (
    "books",
    "box",
    "moss",
    "pods",
    "dodo",
    "mob",
    "spooks",
    "jobs",
    "oxo",
    "mops",
    "sod",
    "kobo",
)
WIDTH, MARGIN, LINE = 1400, 70, 96
SMALL = 26  # the height of a small letter
RISING, FALLING = "bdk", "pqj"  # these are nearly twice as high
LETTER_GAP, WORD_GAP = (2, 6), (34, 48)
PAPER, GRAIN = (244, 236, 218), 3.0


def draw_page(
    rng: np.random.Generator, lines: int = 9
) -> tuple[Image.Image, list[tuple[str, Box]]]:
    """A page on grainy paper, and each of its words with a loose box round it."""
    ink, words = Image.new("L", (WIDTH, 2 * MARGIN + lines * LINE)), []
    for baseline in range(MARGIN + 2 * SMALL, MARGIN + lines * LINE, LINE):
        x = MARGIN
        while x < WIDTH - MARGIN - 7 * SMALL:
            word, start = str(rng.choice(WORDS)), x
            for letter in word:
                x += _write(ink, letter, x, baseline, rng) + int(rng.integers(*LETTER_GAP))
            words.append((word, (start - 8, baseline - 2 * SMALL, x - start + 12, 3 * SMALL)))
            x += int(rng.integers(*WORD_GAP))
    levels = np.multiply.outer(1 - 0.8 * np.asarray(ink) / 255, PAPER)
    levels += rng.normal(0, GRAIN, ink.size[::-1])[..., None]
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8)), words


def _write(ink: Image.Image, letter: str, x: int, baseline: int, rng: np.random.Generator) -> int:
    """Add a letter to the page's ink, and return its width."""
    glyph = ImageOps.invert(draw_glyph(letter, rng))
    glyph = glyph.crop(glyph.getbbox())
    height = round(SMALL * (1.8 if letter in RISING + FALLING else 1))
    glyph = ImageOps.contain(glyph, (2 * SMALL, height))
    top = baseline - (SMALL if letter in FALLING else glyph.height) + int(rng.integers(-1, 2))
    place = (x, top, x + glyph.width, top + glyph.height)
    ink.paste(ImageChops.lighter(ink.crop(place), glyph), place)
    return glyph.width
