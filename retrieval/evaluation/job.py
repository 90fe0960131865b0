"""`Index.evaluate`: from its arguments to the queries, and to each method's scores.

Most imports are local, since `Index` imports this module.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.errors import InvalidInputError, check_count
from indexer.pipeline.open_index import OpenIndex
from indexer.store.folder import PathLike
from retrieval.search.request import METHODS, Request

if TYPE_CHECKING:
    from indexer.pipeline.batch import ShapeBatch
    from retrieval.evaluation.scores import Evaluation


def evaluate(
    index: OpenIndex,
    queries: "PathLike | ShapeBatch | None" = None,
    *,
    query_labels: PathLike | None = None,
    truth: PathLike | None = None,
    overlap: float = 0.25,
    methods: str | Sequence[str] = "rerank",
    k: int = 10,
    sample: int | None = None,
    seed: int = 0,
    shortlist: int | None = None,
    align: str | None = None,
    diffuse: bool = False,
    exclude_same_group: bool = False,
    full_map: bool = False,
    recall: bool = False,
    curves: bool = False,
    trec: PathLike | None = None,
    cluster: str | None = None,
) -> "list[Evaluation]":
    """Score each method, leave-one-out or on a folder of labelled `queries`.

    With `truth`, a label file of the indexed pages, its boxes are the queries, and a hit is
    right if it overlaps a true box of the query's label by `overlap`.

    Items that the weights were fitted on may be found, but are never queries.
    """
    from indexer.runtime.workers import open_workers
    from retrieval.evaluation.queries import Queries
    from retrieval.evaluation.run import Evaluator
    from retrieval.evaluation.trec import TrecFiles
    from retrieval.evaluation.truth import true_boxes

    requests = [
        Request(k=k, method=method, shortlist=shortlist, align=align, diffuse=diffuse)
        for method in dict.fromkeys([methods] if isinstance(methods, str) else methods)
    ]
    sample = None if sample is None else check_count("sample", sample)
    seed = check_count("seed", seed, least=0)
    if query_labels is not None and not isinstance(queries, str | os.PathLike):
        raise InvalidInputError("query labels need a folder of queries")
    if truth is not None:
        by_prototype = any(METHODS[request.method].by_prototype for request in requests)
        if queries is not None or trec or exclude_same_group or by_prototype:
            raise InvalidInputError(
                "true boxes are scored without other queries, TREC files, groups or prototypes"
            )
        chosen: Queries = true_boxes(index, truth, overlap, sample, seed, cluster)
    else:
        if isinstance(queries, str | os.PathLike):
            queries = index.read_folder(queries, labels=query_labels, cluster=cluster)
        chosen = Queries.choose(
            index,
            queries,
            sample=sample,
            seed=seed,
            exclude_same_group=exclude_same_group,
        )
    files = None if trec is None else TrecFiles(Path(trec), chosen)
    if files:
        files.write_relevance()
    with open_workers(index.jobs, cluster=cluster) as workers:
        evaluator = Evaluator(
            queries=chosen,
            workers=workers,
            seed=seed,
            jobs=index.jobs,
            full_map=full_map or files is not None or truth is not None,
            recall=recall,
            curves=curves,
            trec=files,
            progress=index.progress,
        )
        scores = [evaluator.evaluate(request) for request in requests]
    batch = chosen.outside
    options = vars(requests[0]) | {
        "method": [request.method for request in requests],
        "queries": batch.source if batch and truth is None else None,
        "query_labels": query_labels,
        "truth": truth,
        "overlap": truth and overlap,
        "sample": sample,
        "seed": seed,
        "exclude_same_group": exclude_same_group,
        "full_map": full_map,
        "recall": recall,
    }
    skipped = batch.skipped if batch else []
    return [replace(score, options=options, skipped=skipped) for score in scores]
