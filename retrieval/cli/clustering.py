"""`clusters`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from indexer.region import box_text
from retrieval.cli import options as shared
from retrieval.cli.app import app, opened
from retrieval.cli.output import print_csv, print_json, print_table
from retrieval.cli.terminal import counted, note
from retrieval.cli.viewing import check_page

if TYPE_CHECKING:
    from retrieval.clustering import Cluster

COLUMNS = ("cluster", "rank", "id", "path", "page", "box", "label", "group")
MOST_LABELS = 3


@app.command(examples=["--html clusters.html"])
@shared.index
@shared.count("--count", help="Make exactly N clusters; by default the items decide.")
@shared.label
@shared.group
@shared.where
@shared.output
@shared.html
@shared.jobs
def clusters(
    directory: Path, output: str, html: Path | None, jobs: int | None, **options: Any
) -> None:
    """Sort the items into clusters of like shape.

    Labels play no part. Each cluster lists its most typical member first.
    """
    check_page(html, [])
    with opened(directory, jobs) as index:
        found = index.clusters(**options)
    if html:  # first, since a pipe that closes ends the command
        from retrieval.reports.clusters import clusters_report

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
