"""Draw the README's picture from real searches of the synthetic glyphs.

python benchmarks/readme_picture.py [docs/match.png]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from indexer.drawing.marks import INK, MUTED, Drawing, Inset, Mark, Text
from indexer.reading.decode import decode
from retrieval import Index
from retrieval.demo.glyphs import draw_glyph, write_collection
from retrieval.pictures.match import Match
from retrieval.pictures.overlay import source_drawing
from retrieval.pictures.raster import to_image

QUERIES, HITS, SEED = ("k", "6", "j"), 5, 7
TILE, GAP, TOP, PLAN = 76, 8, 44, 290
WIDTH, HEIGHT = 900, 370
COLOURS = 192


def draw(index: Index) -> Drawing:
    """Queries that are not in the index beside their hits, and the plan of the first hit."""
    rng = np.random.default_rng(SEED)
    results = index.query_many([draw_glyph(name, rng, size=128) for name in QUERIES], k=HITS)
    left = 20 + TILE + 3 * GAP
    middle = WIDTH - 20 - PLAN // 2
    marks: list[Mark] = [
        Text(20, 28, "Query", TILE, 15),
        Text(left, 28, f"Nearest of {len(index)} images, with their distances", 400, 15),
        Text(middle, 28, "Why the first pair matches", PLAN, 15, INK, "middle"),
    ]
    for row, hits in enumerate(results):
        y = TOP + row * (TILE + 32)
        marks.append(Inset(20, y, source_drawing(decode(hits.image), TILE)))
        for column, hit in enumerate(hits):
            x = left + column * (TILE + GAP)
            marks += [
                Inset(x, y, source_drawing(decode(index.source / hit.path), TILE)),
                Text(x + TILE / 2, y + TILE + 16, f"{hit.distance:.3f}", TILE, 12, MUTED, "middle"),
            ]
    first = results[0]
    match = Match.of(index.snapshot.settings.recipe, first.shape, index.stored_shape(first[0].id))
    marks += [
        Inset(middle - PLAN // 2, TOP - 8, match.drawing(PLAN)),
        Inset(middle - 100, TOP + PLAN - 4, match.legend(200)),
    ]
    return Drawing(WIDTH, HEIGHT, marks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "file", nargs="?", type=Path, default=Path(__file__).parent.parent / "docs" / "match.png"
    )
    file = parser.parse_args().file
    with tempfile.TemporaryDirectory() as folder:
        write_collection(Path(folder, "images"))
        index = Index.build(Path(folder, "images"), Path(folder, "index"), prototypes=False)
        image = to_image(draw(index), 2)
    image.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=2).save(file, optimize=True)
    print(f"{file}: {file.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
