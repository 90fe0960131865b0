"""An evaluation as a page."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from indexer.drawing.figure import shape_drawing
from indexer.drawing.svg import to_svg
from indexer.errors import ImageError, InvalidInputError
from indexer.pipeline.open_index import OpenIndex
from indexer.region import Region
from indexer.store.records import Member
from indexer.store.rows import NONE
from retrieval.evaluation.metrics import RECALL_LEVELS
from retrieval.evaluation.run import CURVE_QUERIES
from retrieval.evaluation.scores import ClassScore, Evaluation
from retrieval.pictures.prototypes import by_class
from retrieval.pictures.thumbnails import image_thumbnail, thumbnail
from retrieval.pictures.written import as_written
from retrieval.reports.hits import rows_of
from retrieval.reports.report import Report, make_report
from retrieval.search.results import Hits, prototypes_in

PROTOTYPE_SIDE, PROTOTYPES_A_CLASS = 64, 8
MOST_PROTOTYPES = 600  # on one page: many classes show fewer each, and the best of them none
HITS_A_MISS = 10


def evaluation_report(
    index: OpenIndex,
    scores: Sequence[Evaluation],
    *,
    examples: Iterable[Hits] = (),
    options: Mapping[str, object] | None = None,
) -> Report:
    """A page of what `index.evaluate(curves=True)` returned, after any `examples` of searches.

    It records the options of the evaluation, and any further `options`.
    """
    if not scores:
        raise InvalidInputError("there are no scores to report")
    snapshot, prototypes = index.snapshot, by_class(prototypes_in(index.snapshot))
    classes = _classes(scores)
    each = min(max(MOST_PROTOTYPES // len(classes), 1), PROTOTYPES_A_CLASS)

    @cache
    def picture(member: Member) -> bytes | None:
        try:
            if member.id != NONE:
                return thumbnail(index, member)
            limit = snapshot.options.max_pixels
            return image_thumbnail(
                member.path, region=Region(member.page, member.box), max_pixels=limit
            )
        except (ImageError, InvalidInputError):  # it has gone since the evaluation
            return None

    @cache
    def figures(label: str | None) -> list[str]:
        """The SVG of a class's largest prototypes; of one member if it has none."""
        if label not in snapshot.labels:
            return []
        shapes = [
            as_written(index, prototype).shape for prototype in prototypes.get(label, [])[:each]
        ]
        if not shapes:
            own = snapshot.alive.mask & (snapshot.label_codes == snapshot.labels.index(label))
            shapes = [snapshot.stack.shape(int(own.argmax()))]
        return [to_svg(shape_drawing(shape, PROTOTYPE_SIDE, bold=True)) for shape in shapes]

    return make_report(
        "evaluation.html",
        index,
        options=scores[0].options | {k: v for k, v in (options or {}).items() if v is not None},
        skipped=scores[0].skipped,
        info=index.info(),
        scores=scores,
        examples=rows_of(list(examples), None),
        classes=classes,
        drawn_classes=MOST_PROTOTYPES,
        hits_a_miss=HITS_A_MISS,
        recall_levels=RECALL_LEVELS.tolist(),
        curve_queries=CURVE_QUERIES,
        picture=picture,
        figures=figures,
    )


def _classes(scores: Sequence[Evaluation]) -> list[tuple[ClassScore, ...]]:
    """Each class's score under every method, the first method's weakest class first."""
    rows = zip(*(score.per_class for score in scores), strict=True)
    if len({tuple(one.label for one in score.per_class) for score in scores}) > 1:
        raise InvalidInputError("the scores on one page must come from the same queries")
    return sorted(rows, key=lambda row: row[0].map_at_k)
