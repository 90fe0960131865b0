"""Memory, size, query time and recall on many bare pages, which are warped copies of real ones."""

import csv
import itertools
import statistics
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from harness import SHAPEMOVER, arguments, fresh, print_table, run, timed

from retrieval import Index

SET, QUERIES = "washington", 40
KNOTS, SHIFT = (60, 40), 3.5  # each copy is bent anew about every word, by this many pixels


def write_copies(pages, folder, count):
    """Copies at two thirds of the size, which is still finer than the recipe looks."""
    folder.mkdir(parents=True, exist_ok=True)
    originals = [cv2.imread(str(page), cv2.IMREAD_GRAYSCALE) for page in pages]
    originals = [
        cv2.resize(p, None, fx=2 / 3, fy=2 / 3, interpolation=cv2.INTER_AREA) for p in originals
    ]

    def write(number):
        page, rng = originals[number % len(pages)], np.random.default_rng(number)
        shifts = rng.normal(0, SHIFT, (*KNOTS, 2)).astype(np.float32)
        shifts = cv2.resize(shifts, page.shape[::-1], interpolation=cv2.INTER_CUBIC)
        bent = cv2.remap(
            page, shifts, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP, None, cv2.BORDER_REPLICATE
        )
        cv2.imwrite(str(folder / f"{number:05}.jpg"), bent)

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, range(len(list(folder.iterdir())), count)))
    return folder


def rows(given):
    source = given.data / SET / "pages"
    pages = sorted(source.iterdir())
    with (given.data / SET / "words.csv").open(encoding="utf-8") as file:
        words = list(itertools.islice(csv.DictReader(file), 0, 5 * QUERIES, 5))
    boxes = [tuple(int(word[side]) for side in ("x", "y", "width", "height")) for word in words]
    for folder in (source, write_copies(pages, given.work / f"pages-{given.pages}", given.pages)):
        place, count = fresh(given.work / "many-pages"), len(list(folder.iterdir()))
        built = run(*SHAPEMOVER, "index", folder, "--index", place, "--split", "words")
        index = Index.open(place)
        asked = [(source / word["path"], box) for word, box in zip(words, boxes, strict=True)]
        shapes = [index.shape_of(page, crop=box) for page, box in asked]
        index.query(shapes[0])
        quick, seconds = zip(*(timed(index.query, shape) for shape in shapes), strict=True)
        whole = statistics.median(timed(index.query, p, crop=box)[1] for p, box in asked[:9])
        exact = index.query_many(shapes, method="exact")
        shared = [
            len({h.id for h in a} & {h.id for h in b}) for a, b in zip(quick, exact, strict=True)
        ]
        yield (
            f"{count:,}",
            built,
            f"{index.info().bytes / count / 1e6:.1f}",
            f"{1000 * statistics.median(seconds):.1f}",
            f"{1000 * whole:.0f}",
            float(np.mean(shared)) / 10,
        )


if __name__ == "__main__":
    header = ["pages", "`index`", "MB a page", "search, ms", "with reading the page, ms", "recall"]
    print_table(header, rows(arguments(__doc__, pages=1000)))
