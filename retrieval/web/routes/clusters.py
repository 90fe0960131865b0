"""The clusters, and how far the naming of them has come."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response
from starlette.exceptions import HTTPException

from indexer.drawing.printable import printable
from indexer.store.rows import NONE
from retrieval.web import replies
from retrieval.web.routes.parameters import Current, Page, Served, in_background, or_not_found
from retrieval.web.service import Service
from retrieval.web.view import PinnedIndex

BEFORE, AFTER = 3, 12  # how many neighbours in the list come with a cluster

Count = Annotated[int | None, Query(ge=1, lt=2**31)]

router = APIRouter(prefix="/clusters")


class _Naming:
    """Clusters, which labels do not alter, under the labels of one state of the index.

    A cluster is named once most of its members share a label, or none is left without one.
    """

    def __init__(self, view: PinnedIndex, clusters: list[np.ndarray]) -> None:
        self.view, self.clusters = view, clusters
        sizes = np.array([len(rows) for rows in clusters], np.int64)
        self.rows = np.concatenate([sizes[:0], *clusters])
        self.owners = np.repeat(np.arange(len(clusters)), sizes)
        codes, kinds = view.snapshot.label_codes[self.rows], max(len(view.snapshot.labels), 1)
        pairs, votes = np.unique((self.owners * kinds + codes)[codes != NONE], return_counts=True)
        order = np.lexsort((-votes, pairs // kinds))
        owners, firsts = np.unique(pairs[order] // kinds, return_index=True)
        self.codes, self.named = np.full(len(clusters), NONE), np.zeros(len(clusters), bool)
        self.codes[owners] = pairs[order[firsts]] % kinds
        self.named[owners] = 2 * votes[order[firsts]] > sizes[owners]
        self.named |= np.bincount(self.owners[codes == NONE], minlength=len(clusters)) == 0

    def card(self, at: int) -> replies.ClusterCard:
        snapshot, code = self.view.snapshot, self.codes[at]
        first = int(snapshot.rows["id"][self.clusters[at][0]])
        return replies.ClusterCard(
            id=first,
            number=at + 1,
            size=len(self.clusters[at]),
            label=None if code == NONE else printable(snapshot.labels[code]),
            named=bool(self.named[at]),
            thumbnail=self.view.thumbnail_url(first),
        )

    def page(self, page: slice, after: int = NONE) -> replies.ClusterPage:
        """The search for an unnamed cluster starts `after` one, and goes round."""
        unnamed = np.flatnonzero(~self.named)
        unnamed = np.append(unnamed[unnamed > after], unnamed[unnamed < after])
        return replies.ClusterPage(
            revision=self.view.revision,
            total=len(self.clusters),
            named=int(self.named.sum()),
            unnamed=self.card(int(unnamed[0])).id if len(unnamed) else None,
            clusters=[self.card(at) for at in range(len(self.clusters))[page]],
        )


def _naming(
    service: Service, view: PinnedIndex, count: int | None, response: Response
) -> _Naming | replies.Working:
    def work(own: PinnedIndex) -> list[np.ndarray]:
        from retrieval.clustering import cluster_rows

        return cluster_rows(own.snapshot, count=count, jobs=own.jobs, progress=own.progress)

    found = in_background(service, view, ("clusters", view.contents, count), work)
    if isinstance(found, replies.Working):
        response.status_code = 202
        return found
    return _Naming(view, found)


@router.get("")
def clusters(
    service: Served, view: Current, page: Page, response: Response, count: Count = None
) -> replies.ClusterPage | replies.Working:
    """A page of the clusters, the largest first; or 202 while they are being found."""
    naming = _naming(service, view, count, response)
    return naming if isinstance(naming, replies.Working) else naming.page(page)


@router.get("/{item}")
def cluster(
    service: Served, view: Current, item: int, response: Response, count: Count = None
) -> replies.OpenCluster | replies.Working:
    """The cluster that holds an item, with its most typical member first."""
    with or_not_found():
        row = view.snapshot.row_of(item)
    naming = _naming(service, view, count, response)
    if isinstance(naming, replies.Working):
        return naming
    if not len(owners := naming.owners[naming.rows == row]):
        raise HTTPException(404, "that item is in no cluster")
    at = int(owners[0])
    return replies.OpenCluster(
        **vars(naming.page(slice(max(at - BEFORE, 0), max(at, BEFORE) + AFTER + 1), at)),
        cluster=naming.card(at),
        members=[view.image(member) for member in view.snapshot.members(naming.clusters[at])],
    )
