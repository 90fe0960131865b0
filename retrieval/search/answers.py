"""From what a user asks with, images or Shapes, to hits and classes."""

import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from indexer.errors import InvalidInputError
from indexer.pipeline.batch import ShapeBatch
from indexer.pipeline.extraction import Readings, listed, naming, read_image
from indexer.pipeline.open_index import OpenIndex
from indexer.reading.decode import ImageLike
from indexer.region import WHOLE, Region, region_name
from indexer.runtime.threads import map_threads, spans
from indexer.shape import Shape
from indexer.shapes.recipe import CODE_LIMIT
from indexer.store.snapshot import Snapshot
from retrieval.search.filters import allowed_rows, of_size
from retrieval.search.neighbours import diffusion
from retrieval.search.ranking import Search
from retrieval.search.readings import merged, merged_hits, nearest_ranking, that_count
from retrieval.search.request import Request, Where
from retrieval.search.results import ClassMatch, Hit, Hits
from retrieval.search.strength import percentiles

Result = TypeVar("Result")
Images = Iterable[ImageLike | Shape] | ShapeBatch


class Asked(NamedTuple):
    """One query: its name, what was given, the region of that, and how it can be read."""

    name: str
    image: Any
    region: Region
    readings: Readings


def readings_of(
    snapshot: Snapshot, image: ImageLike | Shape, region: Region, position: int | None = None
) -> Readings:
    """The Shapes that an image can be read as; or a given Shape, once it is known to fit."""
    if not isinstance(image, Shape):
        with naming(image, position):
            most = snapshot.options.max_pixels
            return read_image(image, snapshot.settings, region=region, max_pixels=most)
    recipe, expected = (
        snapshot.stack.recipe,
        (snapshot.settings.points, snapshot.stack.recipe.dimensions),
    )
    if image.points.shape != expected or not (recipe.weighted or image.equal_weights):
        kind = "weighted points" if recipe.weighted else "points of equal weight"
        raise InvalidInputError(
            f"this index compares {expected[0]} {kind} in {expected[1]} dimensions, and "
            f"{image!r} does not fit: get a Shape from shape_of()"
        )
    limit = CODE_LIMIT * recipe.step
    if region != WHOLE or not np.isclose(image.weights.sum(), 1):
        raise InvalidInputError(
            "a Shape to search with has weights that sum to 1, and no crop or page"
        )
    if np.abs(recipe.posed_points(image)).max() > 2 * limit:
        raise InvalidInputError(f"the Shapes of this index lie within {limit:g} of the origin")
    return Readings([Shape(image.points, image.weights, layout=recipe.layout)])


def search_all(
    index: OpenIndex,
    images: Images,
    request: Request,
    *,
    label: str | None,
    group: str | None,
    where: Where | None,
    same_size: float | None,
    region: Region,
) -> list[Hits]:
    """The hits of each image."""
    snapshot = index.snapshot
    search, allowed = Search(snapshot, request), allowed_rows(snapshot, label, group, where)
    filters = {"label": label, "group": group, "where": where and dict(where)}
    options = vars(request) | filters | {"same_size": same_size}
    skipped = images.skipped if isinstance(images, ShapeBatch) else []

    def find(asked: Asked, jobs: int | None) -> Hits:
        if request.diffuse:
            diffusion(snapshot, jobs=index.jobs, progress=index.progress)
        shapes, size = asked.readings
        among = allowed if same_size is None else of_size(snapshot, allowed, size, same_size)
        rankings = [search.rank(search.query(shape, among, jobs)) for shape in shapes]
        rankings = list(that_count(snapshot, rankings))
        nearer = nearest_ranking(rankings)
        rows, distances = rankings[nearer] if request.diffuse else merged_hits(search, rankings)
        places = percentiles(snapshot, distances, index.jobs) if request.ranks_by_emd else None
        hits = (
            Hit(**fields, rank=at + 1, distance=distance, percentile=places[at] if places else None)
            for at, (fields, distance) in enumerate(
                zip(snapshot.fields(rows), distances.tolist(), strict=True)
            )
        )
        name, image, part, _ = asked
        return Hits(
            hits,
            query=name,
            image=image,
            region=part,
            shape=shapes[nearer],
            readings=[shapes[nearer]] if request.diffuse else shapes[: len(rankings)],
            found_in=index,
            options=options,
            skipped=skipped,
        )

    return _each(index, snapshot, images, region, "Searching", find)


def classify_all(
    index: OpenIndex, images: Images, k: int, region: Region
) -> list[list[ClassMatch]]:
    """The k nearest classes of each image."""
    snapshot = index.snapshot
    search = Search(snapshot, Request())

    def classify(asked: Asked, jobs: int | None) -> list[ClassMatch]:
        rankings = [
            search.query(shape, jobs=jobs).nearest_classes(k) for shape in asked.readings.shapes
        ]
        codes, distances = merged(that_count(snapshot, rankings)).only(slice(k))
        pairs = zip(codes.tolist(), distances.tolist(), strict=True)
        return [ClassMatch(snapshot.labels[code], distance) for code, distance in pairs]

    return _each(index, snapshot, images, region, "Classifying", classify)


def _each(
    index: OpenIndex,
    snapshot: Snapshot,
    images: Images,
    region: Region,
    stage: str,
    work: Callable[[Asked, int | None], Result],
) -> list[Result]:
    """One query may use every core; of many, each takes one."""
    if isinstance(images, ShapeBatch) and region != WHOLE:
        raise InvalidInputError("a crop or page is given when a batch is read, not after")
    given: list[Any] = images.entries if isinstance(images, ShapeBatch) else listed(images)
    alone = len(given) == 1

    def one(at: int) -> Result:
        if isinstance(images, ShapeBatch):
            shapes = readings_of(snapshot, images.stack.shape(at), WHOLE).shapes
            shapes += [images.others[at]] if at in images.others else []
            entry, readings = images.entries[at], Readings(shapes, images.sizes[at])
            asked = Asked(images.names[at], images.source / entry.path, entry.region, readings)
        else:
            image = given[at]
            name = os.fspath(image) if isinstance(image, str | os.PathLike) else f"image {at}"
            readings = readings_of(snapshot, image, region, None if alone else at)
            asked = Asked(region_name(name, region.box, region.page), image, region, readings)
        return work(asked, index.jobs if alone else 1)

    if alone:
        return [one(0)]
    results: list[Result] = []
    for span in spans(len(given), 256):
        results += map_threads(one, range(span.start, span.stop), index.jobs)
        index.progress(stage, span.stop, len(given))
    return results
