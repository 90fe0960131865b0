"""Specimens as they come: drawings, poor copies, outline files and sheets of several objects.

    python benchmarks/specimens.py DATA [--parts drawings copies outlines sheets] [--every 1]

Searches are exact, under the `silhouette` preset. `--every N` takes every Nth query or sheet.
"""

from functools import partial

import numpy as np
from copies import outlined, pixelated, small, traced
from harness import arguments, print_table
from silhouettes import by_emd, load, suited
from specimen_sheets import GROUNDS, overlaps, sheet

from indexer.reading.decode import decode
from indexer.segmentation.foreground import find_foreground
from indexer.segmentation.objects import find_objects
from indexer.segmentation.page import Page
from indexer.shapes.settings import Settings
from indexer.shapes.silhouette import POINTS, SILHOUETTE
from indexer.shapes.stack import Stack

DETAIL = SILHOUETTE.detail
SAME_OBJECT = 0.7  # the least overlap of a found box with a true one
SHEETS_A_GROUND = 4


def finder(inks):
    """A function from some ink to the row of the nearest of `inks`."""
    recipe = suited(Settings.asked(preset="silhouette"), inks)
    shapes = [recipe.shape_of(ink, POINTS) for ink in inks]
    stack = Stack.of(recipe, shapes)
    summaries = np.array([np.abs(shape.points).mean(0) for shape in shapes])

    def nearest(ink):
        shape = recipe.shape_of(ink, POINTS)
        likely = ((summaries - np.abs(shape.points).mean(0)) ** 2).sum(1).argsort()
        return likely[stack.distances(stack.probe(shape), likely, 1).argmin()]

    return nearest


def own_first(given, name, makers):
    """How often each kind of copy finds its original first, and how often one of its class."""
    inks, labels = load(given.data, name, DETAIL)
    nearest, rows = finder(inks), np.arange(0, len(inks), given.every)
    for title, make in makers.items():
        found = np.array([nearest(make(inks[row])) for row in rows])
        yield name, f"{title}: own first", np.mean(found == rows)
        yield name, f"{title}: own class first", np.mean(labels[found] == labels[rows])


def drawings(given):
    tools, masks = (load(given.data, f"stone-tools/{n}", DETAIL)[0] for n in ("drawings", "masks"))
    found = list(map(finder(masks), tools))
    yield "stone-tools", "drawings: own mask first", np.mean(found == np.arange(len(tools)))

    def drawn(width, gaps, ink):
        return find_foreground(decode(outlined(ink, width, gaps)), detail=DETAIL).ink

    styles = {"thin outlines": (1, 0), "with 3 gaps": (1, 3), "bold outlines": (2, 0)}
    yield from own_first(given, "mpeg7", {k: partial(drawn, *v) for k, v in styles.items()})


def copies(given):
    makers = {f"traced by {n} points": partial(traced, points=n) for n in (300, 100)}
    makers |= {f"{side} pixels long": partial(small, side=side) for side in (180, 96)}
    yield from own_first(given, "leaves", makers | {"pixelated": partial(pixelated, side=96)})


def outlines(given):
    for name in ("bottles", "hearts", "molars"):
        inks, labels = load(given.data, f"outlines/{name}", DETAIL)
        for invariance in ("both", "none"):
            recipe = suited(Settings.asked(preset="silhouette", invariance=invariance), inks)
            rows = by_emd(recipe, [recipe.shape_of(ink, POINTS) for ink in inks], 1)[0]
            yield name, f"first hit, invariance {invariance}", np.mean(labels[rows[:, 0]] == labels)


def sheets(given):
    for path in sorted((given.data / "sheets").iterdir()):
        yield "sheets", f"{path.stem}: objects found", len(find_objects(Page.of(decode(path))))
    for name in ("leaves", "mpeg7"):
        inks, rng = load(given.data, name, DETAIL, most=2)[0], np.random.default_rng(1)
        for touching in (False, True):
            counts = []
            for ground in GROUNDS * max(SHEETS_A_GROUND // given.every, 1):
                picture, truth = sheet(inks, ground, rng, touching=touching)
                boxes = [one.box for one in find_objects(Page.of(decode(picture)))]
                right = (overlaps(truth, boxes) > SAME_OBJECT).any(1).sum()
                counts.append([right, len(truth), len(boxes)])
            right, true, found = np.transpose(counts)
            title = "generated sheets, " + ("a third touching" if touching else "apart")
            yield name, f"{title}: recall", right.sum() / true.sum()
            yield name, f"{title}: precision", right.sum() / found.sum()
            yield name, f"{title}: count right", np.mean(true == found)


def main():
    parts = {part.__name__: part for part in (drawings, copies, outlines, sheets)}
    given = arguments(__doc__, parts=list(parts), every=1)
    rows = (row for name in given.parts for row in parts[name](given))
    print_table(["set", "measure", "result"], rows)


if __name__ == "__main__":
    main()
