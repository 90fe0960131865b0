"""Prototypes as one overview picture, and as a folder of files."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, sqrt
from pathlib import Path
from typing import Any

from indexer.drawing.figure import shape_drawing
from indexer.drawing.marks import MUTED, Drawing, Inset, Mark, Text
from indexer.errors import InvalidInputError
from indexer.pipeline.open_index import OpenIndex
from indexer.runtime.filesystem import delete
from indexer.store.folder import PathLike, user_path
from retrieval.pictures.files import Viewable, file_stems, free_path, write
from retrieval.pictures.overlay import ground
from retrieval.pictures.written import as_written
from retrieval.search.results import Prototype

SIDE, GAP, ABOVE, BELOW, HEADING = 84, 24, 26, 24, 44
MOST_SHOWN = 3000  # past this, each class shows only its largest prototypes
MANIFEST, OVERVIEW = "prototypes.json", "overview.png"


@dataclass(frozen=True, eq=False)
class Overview(Viewable):
    """A row for each class, its prototypes from the most followed to the least."""

    classes: dict[str, list[Prototype]]

    def drawing(self) -> Drawing:
        count, total = len(self.classes), sum(map(len, self.classes.values()))
        room = total if total <= MOST_SHOWN else max(MOST_SHOWN // count, 1)
        rows = {label: found[:room] for label, found in self.classes.items()}
        length = max(*map(len, rows.values()), 2) * SIDE
        across, down = length + GAP, ABOVE + SIDE + BELOW
        columns = min(max(round(sqrt(1.5 * count * down / across)), 1), count)
        width = max(GAP + columns * across, 400)
        title = "Prototypes by class, with how many images each stands for"
        marks: list[Mark] = [Text(GAP, 28, title, width - GAP, 12, MUTED)]
        rule = Drawing(length, 1, [ground(length, 1, "#ccd2db")])
        for at, (label, found) in enumerate(rows.items()):
            x, y = GAP + at % columns * across, HEADING + at // columns * down + ABOVE
            marks += [Text(x, y - 10, label, length, 15), Inset(x, y - 4, rule)]
            for left, prototype in zip(range(x, x + length, SIDE), found, strict=False):
                members = f"{prototype.members:,}"
                marks += [
                    Inset(left, y, shape_drawing(prototype.shape, SIDE, bold=True)),
                    Text(left + SIDE / 2, y + SIDE + 9, members, SIDE, 10, MUTED, "middle"),
                ]
        return Drawing(width, HEADING + ceil(count / columns) * down, marks, title)


def overview(prototypes: Iterable[Prototype], *, index: OpenIndex | None = None) -> Overview:
    """One picture of all `prototypes`: as stored or, given their `index`, as they are written."""
    if index is not None:
        prototypes = [as_written(index, prototype) for prototype in prototypes]
    if not (classes := by_class(prototypes)):
        raise InvalidInputError("there are no prototypes to draw: they need labelled images")
    return Overview(classes)


def by_class(prototypes: Iterable[Prototype]) -> dict[str, list[Prototype]]:
    """Each class's prototypes, the most followed first."""
    classes: dict[str, list[Prototype]] = {}
    for prototype in prototypes:
        classes.setdefault(prototype.label, []).append(prototype)
    return {label: sorted(own, key=lambda p: -p.members) for label, own in classes.items()}


def export_prototypes(
    prototypes: Iterable[Prototype], folder: PathLike, *, index: OpenIndex | None = None
) -> Path:
    """Write all coordinates as JSON, an SVG for each prototype, and the overview; return its path.

    Given their `index`, the pictures show them as they are written. The SVG files of an earlier
    export into the folder go, so that none is left stale.
    """
    prototypes, directory = list(prototypes), user_path(folder)
    if directory.exists() and not directory.is_dir():
        raise InvalidInputError(f"{folder} is a file: name a folder to export to")
    shown = prototypes if index is None else [as_written(index, one) for one in prototypes]
    sheet = overview(shown)
    stems = file_stems(sheet.classes)
    names = [f"{stems[prototype.label]}-{prototype.number}.svg" for prototype in prototypes]
    for name in (OVERVIEW, MANIFEST, *names):
        free_path(directory / name)
    earlier = _exported(directory / MANIFEST)
    for stale in [path for path in directory.glob("*.svg") if path.name in earlier]:
        delete(stale)
    for name, prototype in zip(names, shown, strict=True):
        write(directory / name, prototype.svg())
    write(directory / MANIFEST, json.dumps(list(map(_record, prototypes, names))) + "\n")
    return sheet.save(directory / OVERVIEW)


def _record(prototype: Prototype, name: str) -> dict[str, Any]:
    return {
        "label": prototype.label,
        "number": prototype.number,
        "members": prototype.members,
        "svg": name,
        "points": prototype.shape.points.round(9).tolist(),
        "weights": prototype.shape.weights.tolist(),
    }


def _exported(manifest: Path) -> set[str]:
    try:
        return {record["svg"] for record in json.loads(manifest.read_bytes())}
    except FileNotFoundError:
        return set()
    except (ValueError, TypeError, KeyError):
        raise InvalidInputError(f"{manifest} is not from an export: name another folder") from None
