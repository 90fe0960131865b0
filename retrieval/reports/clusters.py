"""Clusters as one self-contained page."""

from collections.abc import Mapping, Sequence

from indexer.pipeline.open_index import OpenIndex
from indexer.store.records import Member
from retrieval.audit.advice import label_command
from retrieval.clustering import Cluster
from retrieval.pictures.thumbnails import Thumbnails
from retrieval.reports.report import Report, make_report

MOST_CLUSTERS = 1000  # a browser would labour under more
TYPICAL, UNUSUAL = 7, 3  # how many of a large cluster's first and last members are shown
SIDE = 64
WIDE = 1.5  # where most boxes are this many times as wide as high, as words are, so are the tiles


def clusters_report(
    index: OpenIndex, clusters: Sequence[Cluster], *, options: Mapping[str, object] | None = None
) -> Report:
    """A page with each cluster's most and least typical members. It records the `options`."""
    shown = [(cluster, *_ends(cluster.members)) for cluster in clusters[:MOST_CLUSTERS]]
    members = [member for _, first, last in shown for member in first + last]
    thumbnails = Thumbnails(index, members)
    by_page = sorted(members, key=lambda member: member.place)  # so that each is decoded once
    wide = 2 * sum(m.box[2] >= WIDE * m.box[3] for m in members if m.box) > len(members)
    return make_report(
        "clusters.html",
        index,
        options=options or {},
        name=(index.source or index.directory).name,
        items=sum(len(cluster.members) for cluster in clusters),
        count=len(clusters),
        shown=shown,
        wide=wide,
        pictures={member.id: thumbnails.png(member, SIDE * (1 + wide)) for member in by_page},
        naming=lambda cluster: label_command(index.directory, "NAME", cluster.members),
    )


def _ends(members: list[Member]) -> tuple[list[Member], list[Member]]:
    if len(members) <= TYPICAL + UNUSUAL + 1:
        return members, []
    return members[:TYPICAL], members[-UNUSUAL:]
