"""Draw the manual's pictures from real searches.

python benchmarks/readme_picture.py match                 # docs/match.png, from synthetic shapes
python benchmarks/readme_picture.py word fraktur/pages    # docs/word.png

The pages are from OCR-D-GT-VD-SBB (OCR-D and Berlin State Library, CC BY 4.0).
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from indexer.drawing.marks import (
    MUTED,
    Area,
    Bitmap,
    Drawing,
    Inset,
    Mark,
    Strokes,
    Text,
)
from indexer.reading.decode import decode
from indexer.region import Box
from retrieval import Index
from retrieval.demo.glyphs import draw_glyph
from retrieval.pictures import compare
from retrieval.pictures.match_drawing import match_drawing
from retrieval.pictures.raster import to_image
from retrieval.search.results import Hit

DOCS = Path(__file__).parent.parent / "docs"
PAGE, WORD, SHOWN = "015.jpg", (528, 915, 140, 45), (26, 272, 1025, 990)
CREDIT = "Page: OCR-D and Berlin State Library, CC BY 4.0. The paper is lightened."
WIDTH, GAP, TOP, MATCH = 900, 16, 40, 340
SEPIA, CREAM = (43, 34, 25), (243, 234, 215)
QUERY, FOUND = "#2065c4", "#e8590c"
COLOURS = 96
HITS, LISTED, SCALE = 20, 6, 1.4
INK_LEVEL, PAPER_LEVEL = 50, 150  # flat paper keeps the file small


def matches() -> Drawing:
    """Two hands' forms of a letter; and another pair, one of them turned and mirrored."""
    rng = np.random.default_rng(7)
    a, b, c, d = (draw_glyph(name, rng, size=256) for name in "66kk")
    d = ImageOps.mirror(d.rotate(50, Image.Resampling.BICUBIC, expand=True, fillcolor=255))
    found = (
        compare(a, b, preset="handwriting"),
        compare(c, d, preset="handwriting", invariance="both"),
    )
    drawn = [match_drawing(one.match, WIDTH // 2) for one in found]
    marks = [Inset(at * WIDTH // 2, 0, one) for at, one in enumerate(drawn)]
    return Drawing(WIDTH, max(one.height for one in drawn), marks)


def word(pages: Path) -> Drawing:
    """A part of a page with a word and its hits framed, and how it matches one of them."""
    with tempfile.TemporaryDirectory() as folder:
        index = Index.build(pages, folder, split="words", prototypes=False, jobs=1)
        hits = index.query(pages / PAGE, k=HITS + 1, crop=WORD)[1:]  # the first is itself
        best = next(hit for hit in hits if hit.path == PAGE)
        found = compare(pages / PAGE, pages / PAGE, index=index, crop_a=WORD, crop_b=best.box)
        count = len(index)
    across = WIDTH - MATCH - 3 * GAP
    zoom, left = across / SHOWN[2], across + 2 * GAP
    down = round(SHOWN[3] * zoom)
    marks: list[Mark] = [
        Text(GAP, 26, "Mark a word, and find it wherever it is printed", across, 16),
        Bitmap(GAP, TOP, across, down, part_of(pages / PAGE, SHOWN)),
        *framed(WORD, zoom, QUERY),
    ]
    for hit in hits:
        if hit.path == PAGE and hit.box and is_shown(hit.box):
            marks += framed(hit.box, zoom, FOUND)
    shown = [replace(d, image=lightened(d.image), ground=CREAM) for d in found.match.depictions]
    why = match_drawing(replace(found.match, depictions=tuple(shown)), MATCH + 12)
    below = TOP + down - why.height + 8
    marks += [
        Text(left, 26, f"The nearest of {count:,} words", MATCH, 16),
        *cut_outs(pages, hits[:LISTED], left, below - 34),
        Text(left, below - 6, "Why one of them matches", MATCH, 16),
        Inset(left - 6, below, why),
        Text(GAP, TOP + down + 17, CREDIT, across, 11, MUTED),
    ]
    return Drawing(WIDTH, TOP + down + 28, marks)


def part_of(page: Path, box: Box) -> Image.Image:
    return lightened(decode(page).crop(box).preview(max(box[2:])))


def lightened(image: Image.Image) -> Image.Image:
    """Brown ink on flat cream paper."""
    levels = np.interp(np.asarray(image.convert("L")), (INK_LEVEL, PAPER_LEVEL), (0, 255))
    return ImageOps.colorize(Image.fromarray(levels.astype(np.uint8)), SEPIA, CREAM)


def is_shown(box: Box) -> bool:
    corner = np.subtract(box[:2], SHOWN[:2])
    return bool((corner >= 0).all() and (corner + box[2:] <= SHOWN[2:]).all())


def framed(box: Box, zoom: float, colour: str) -> list[Mark]:
    unit = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    corners = (np.subtract(box[:2], SHOWN[:2]) + unit * box[2:]) * zoom + (GAP, TOP) + 6 * unit - 3
    return [Area([corners], colour, 0.14), Strokes(corners, np.roll(corners, 1, 0), 2.2, colour)]


def cut_outs(pages: Path, hits: list[Hit], left: int, bottom: int) -> list[Mark]:
    """The hits in rows of three, each with a little of its page."""
    across, down = (MATCH - 12) / 3, (bottom - TOP + 6) / (LISTED // 3) - 6
    marks: list[Mark] = []
    for at, hit in enumerate(hits):
        x, y, width, height = hit.box
        wide = round(1.12 * width)
        high = round(wide * down / across)
        box = (x - (wide - width) // 2, y - (high - height) // 2, wide, high)
        image = part_of(pages / hit.path, box)
        marks.append(
            Bitmap(left + at % 3 * (across + 6), TOP + at // 3 * (down + 6), across, down, image)
        )
    return marks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", choices=("match", "word"))
    parser.add_argument("pages", nargs="?", type=Path)
    asked = parser.parse_args()
    if asked.picture == "word" and asked.pages is None:
        parser.error("name the folder of pages")
    drawing = word(asked.pages) if asked.picture == "word" else matches()
    size = round(SCALE * drawing.width), round(SCALE * drawing.height)
    image = to_image(drawing, 2).resize(size, Image.Resampling.LANCZOS)
    file = DOCS / f"{asked.picture}.png"
    image.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=2).save(file, optimize=True)
    print(f"{file}: {file.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
