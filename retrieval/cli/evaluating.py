"""`evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retrieval.cli import app as shared
from retrieval.cli.app import DEFAULT_INDEX, app, opened, plain
from retrieval.cli.output import print_csv, print_json, print_table
from retrieval.cli.terminal import counted, note, warn_each
from retrieval.cli.viewing import HtmlOption, check_page
from retrieval.search.request import METHODS

if TYPE_CHECKING:
    from retrieval.evaluation.scores import Evaluation

CONFUSIONS_SHOWN = 5


@app.command()
def evaluate(
    directory: shared.IndexOption = DEFAULT_INDEX,
    queries: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Labelled queries; by default, leave-one-out."),
    ] = None,
    query_labels: Annotated[
        Path | None, typer.Option(metavar="FILE_OR_FOLDER", help="The labels of those queries.")
    ] = None,
    truth: Annotated[
        Path | None,
        typer.Option(metavar="FILE_OR_FOLDER", help="True boxes, to score what --split found."),
    ] = None,
    overlap: Annotated[
        float, typer.Option(metavar="0..1", help="The overlap with a true box that a hit needs.")
    ] = 0.25,
    method: Annotated[
        list[shared.MethodChoice] | None, typer.Option(help="Repeat to compare; rerank by default.")
    ] = None,
    k: Annotated[int, typer.Option("-k", min=1, metavar="N", help="The k of MAP@k.")] = 10,
    sample: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Use this many queries, at random.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="S", help="For the sample and folds.")] = 0,
    shortlist: shared.ShortlistOption = None,
    align: shared.AlignOption = None,
    diffuse: shared.DiffuseOption = False,
    exclude_same_group: Annotated[
        bool, typer.Option("--exclude-same-group", help="Hide a query's own group from it.")
    ] = False,
    full_map: Annotated[bool, typer.Option("--full-map", help="MAP over full rankings.")] = False,
    per_class: Annotated[bool, typer.Option("--per-class", help="Scores for each class.")] = False,
    recall: Annotated[
        bool, typer.Option("--recall", help="The share of the exact top k that is found.")
    ] = False,
    trec: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write full rankings for trec_eval.")
    ] = None,
    html: HtmlOption = None,
    output: shared.FormatOption = "table",
    jobs: shared.JobsOption = None,
    cluster: shared.ClusterOption = None,
) -> None:
    """Score how well searches find images of the query's own class."""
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
            overlap=overlap,
            methods=[str(name) for name in method or ["rerank"]],
            k=k,
            sample=sample,
            seed=seed,
            shortlist=shortlist,
            align=plain(align),
            diffuse=diffuse,
            exclude_same_group=exclude_same_group,
            full_map=full_map,
            recall=recall,
            curves=html is not None,
            trec=trec,
            cluster=cluster,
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
