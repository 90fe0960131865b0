"""`evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from retrieval.cli import options as shared
from retrieval.cli.app import app, opened
from retrieval.cli.help import heading, option
from retrieval.cli.output import print_csv, print_json, print_table
from retrieval.cli.paths import PATH
from retrieval.cli.terminal import counted, note, warn_each
from retrieval.cli.viewing import check_page
from retrieval.search.request import METHODS

if TYPE_CHECKING:
    from retrieval.evaluation.scores import Evaluation

CONFUSIONS_SHOWN = 5


@app.command(
    examples=["--sample 500", "--method rerank --method sketch --recall --html report.html"]
)
@shared.index
@shared.jobs
@shared.cluster
@heading("Queries")
@option("--queries", type=PATH, metavar="FOLDER", help="Labelled images to use as queries.")
@option(
    "--query-labels",
    type=PATH,
    metavar="FILE_OR_FOLDER",
    help="Their labels, if not their folders' names.",
)
@option(
    "--truth",
    type=PATH,
    metavar="FILE_OR_FOLDER",
    help="True boxes with labels, to score an index of pages that were split.",
)
@option(
    "--overlap",
    default=0.25,
    metavar="0..1",
    help="The intersection over union with a true box that a hit needs.",
)
@shared.count("--sample", help="Use only N queries, chosen at random.")
@shared.seed
@option(
    "--exclude-same-group",
    is_flag=True,
    help="Hide a query's own group, such as its writer's items.",
)
@heading("Ranking")
@option(
    "--method",
    "methods",
    type=click.Choice(METHODS),
    multiple=True,
    help="As in `query`; `rerank` by default. Repeat it to compare.",
)
@shared.shortlist
@shared.align
@shared.diffuse
@heading("Scores")
@shared.count("-k", default=10, help="The hits that mean average precision (MAP@k) covers.")
@option("--full-map", is_flag=True, help="Also give MAP over whole rankings.")
@option("--per-class", is_flag=True, help="Also score each class.")
@option("--recall", is_flag=True, help="Also give the share of the exact top k that is found.")
@heading("Output")
@shared.output
@shared.html
@option(
    "--trec",
    type=PATH,
    metavar="DIR",
    help="Write whole rankings for trec_eval. This implies `--full-map`.",
)
def evaluate(
    directory: Path,
    jobs: int | None,
    cluster: str | None,
    queries: Path | None,
    query_labels: Path | None,
    truth: Path | None,
    methods: Sequence[str],
    per_class: bool,
    output: str,
    html: Path | None,
    **options: Any,
) -> None:
    """Score how well searches find items with the query's label.

    By default, each labelled item is a query against all the others.
    """
    check_page(html, [query_labels, truth])
    with opened(directory, jobs) as index:
        batch = queries and index.read_folder(queries, labels=query_labels, cluster=cluster)
        if batch:
            warn_each("labels", batch.problems)
            warn_each("skipped", batch.skipped)
            if batch.source.resolve() == index.source:
                note("warning: each indexed query finds itself; omit --queries for leave-one-out")
        scores = index.evaluate(
            batch,
            query_labels=None if batch else query_labels,
            truth=truth,
            methods=list(methods or ["rerank"]),
            curves=html is not None,
            cluster=cluster,
            **options,
        )
    print_scores(scores, output, per_class=per_class)
    if html:
        from retrieval.reports import evaluation_report

        report = evaluation_report(index, scores, options={"query_labels": query_labels})
        note(f"wrote {report.save(html)}")


def print_scores(scores: "list[Evaluation]", output: str, *, per_class: bool = False) -> None:
    """Print methods side by side."""
    if left_out := scores[0].unanswerable:
        note(f"left out: {counted(left_out, 'query', 'queries')} with no label or relevant image")
    if fitted := scores[0].fitted:
        note(
            f"left out: {counted(fitted, 'query', 'queries')} that the weights were fitted on; "
            "only the others are scored"
        )
    classes = [(s.method, *vars(one).values()) for s in scores for one in s.per_class]
    if output == "json":
        print_json([score.as_dict(per_class=per_class) for score in scores])
    elif output == "csv" and per_class:
        print_csv(["method", "label", "queries", "map_at_k", "precision_at_1"], classes)
    elif output == "csv":
        header = [name for name in scores[0].as_dict() if name != "confused"]
        print_csv(header, [[getattr(score, name) for name in header] for score in scores])
    else:
        _print_tables(scores)
        if per_class:
            print()
            print_table(["method", "label", "queries", f"MAP@{scores[0].k}", "P@1"], classes)


def _print_tables(scores: "list[Evaluation]") -> None:
    titles = scores[0].titles()
    print_table(list(titles.values()), [[getattr(s, name) for name in titles] for s in scores])
    for score in scores:
        if METHODS[score.method].by_prototype or len(scores) == 1:
            print(
                f"\nRecognition error by the {score.recognised_by}: {score.recognition_error:.2%}"
            )
            rows = [tuple(vars(pair).values()) for pair in score.confused[:CONFUSIONS_SHOWN]]
            if rows:
                print_table(["class", "taken for", "times"], rows)
