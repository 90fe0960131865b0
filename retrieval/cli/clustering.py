"""`clusters`."""

from typing import TYPE_CHECKING, Annotated

import typer

from indexer.region import box_text
from retrieval.cli import app as shared
from retrieval.cli.app import DEFAULT_INDEX, app, opened
from retrieval.cli.output import print_csv, print_json, print_table
from retrieval.cli.terminal import counted, note
from retrieval.cli.viewing import HtmlOption, check_page
from retrieval.search.request import parse_where

if TYPE_CHECKING:
    from retrieval.clustering import Cluster

COLUMNS = ("cluster", "rank", "id", "path", "page", "box", "label", "group")
MOST_LABELS = 3


@app.command()
def clusters(
    directory: shared.IndexOption = DEFAULT_INDEX,
    count: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Make exactly N; by default the items decide."),
    ] = None,
    label: Annotated[str | None, typer.Option(help="Only the images of this class.")] = None,
    group: Annotated[str | None, typer.Option(help="Only the images of this group.")] = None,
    where: shared.WhereOption = None,
    output: shared.FormatOption = "table",
    html: HtmlOption = None,
    jobs: shared.JobsOption = None,
) -> None:
    """Group like items, each group with its most typical member first. Labels play no part."""
    conditions = parse_where(where)
    check_page(html, [])
    with opened(directory, jobs) as index:
        found = index.clusters(count, label=label, group=group, where=conditions)
    if html:  # first, since a pipe that closes ends the command
        from retrieval.reports.clusters import clusters_report

        options = {"count": count, "label": label, "group": group, "where": conditions}
        note(f"wrote {clusters_report(index, found, options=options).save(html)}")
    print_clusters(found, output)


def print_clusters(found: "list[Cluster]", output: str) -> None:
    """A table has a line for each cluster, and CSV a row for each member."""
    numbered = list(enumerate(found, 1))
    if output == "json":
        print_json([cluster.as_dict() for cluster in found])
    elif output == "csv":
        rows = [
            (number, rank, m.id, m.path, m.page, m.box and box_text(m.box), m.label, m.group)
            for number, cluster in numbered
            for rank, m in enumerate(cluster.members, 1)
        ]
        print_csv(COLUMNS, rows)
    else:
        items = sum(len(cluster.members) for cluster in found)
        print(f"{counted(items, 'image')} in {counted(len(found), 'cluster')}")
        lines = [
            (number, len(one.members), str(one.members[0].id), one.members[0].name, _labels(one))
            for number, one in numbered
        ]
        print_table(["cluster", "size", "id", "most typical", "labels"], lines)


def _labels(cluster: "Cluster") -> str | None:
    named = [f"{label} ({count:,})" for label, count in cluster.labels if label is not None]
    return ", ".join(named[:MOST_LABELS] + ["..."] * (len(named) > MOST_LABELS)) or None
