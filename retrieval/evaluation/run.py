"""Evaluate methods on a set of queries."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from indexer.runtime.progress import Progress
from indexer.runtime.threads import spans
from indexer.runtime.workers import Workers
from indexer.store.rows import NONE
from indexer.store.snapshot import Prototypes
from retrieval.evaluation import metrics
from retrieval.evaluation.batch import Answer, QueryBatch, answer
from retrieval.evaluation.folds import FOLDS, assign_folds, prototypes_of
from retrieval.evaluation.queries import Queries
from retrieval.evaluation.scores import ClassScore, Confusion, Evaluation, Miss
from retrieval.evaluation.trec import TrecFiles
from retrieval.search.neighbours import diffusion
from retrieval.search.request import METHODS, Request

BATCH_QUERIES, BATCH_ROWS = 64, 500_000
BULLSEYE_CLASS = 50  # the largest class for which the bull's-eye is taken unasked
CURVE_QUERIES = 200
MOST_CONFUSED, WORST = 10, 12


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluator:
    """Scores requests on the same queries, folds and workers."""

    queries: Queries
    workers: Workers
    seed: int
    jobs: int | None
    full_map: bool
    recall: bool
    curves: bool
    trec: TrecFiles | None
    progress: Progress

    def evaluate(self, request: Request) -> Evaluation:
        """The top k alone is timed; deeper rankings are taken in further passes."""
        queries, k = self.queries, request.k
        self._prepare(request)
        started = time.perf_counter()
        top, recognised = self._top(request)
        seconds = time.perf_counter() - started

        codes = np.full(top.shape, NONE)
        for at, rows in enumerate(top):
            codes[at, rows != NONE] = queries.judged(at, rows[rows != NONE])
        hits = codes == queries.labels[:, None]
        pairs = zip(hits, queries.relevant, strict=True)
        strict = np.array([metrics.average_precision_at(row, count, k) for row, count in pairs])
        lenient = [metrics.lenient_average_precision_at(row, k) for row in hits]
        if not METHODS[request.method].by_prototype:
            recognised = codes[:, 0]
        full_map, bullseye, curve = self._deep_scores(request)
        return Evaluation(
            method=request.method,
            queries=len(queries),
            k=k,
            map_at_k=float(strict.mean()),
            lenient_map_at_k=float(np.mean(lenient)),
            precision_at_1=float(hits[:, 0].mean()),
            bullseye=bullseye,
            ms_per_query=1000 * seconds / len(queries),
            unanswerable=queries.unanswerable,
            fitted=queries.fitted,
            recognition_error=float(np.mean(recognised != queries.labels)),
            confused=self._confused(recognised),
            map=full_map,
            recall=self._recall(request, top) if self.recall else None,
            per_class=self._per_class(strict, hits[:, 0]),
            precision_recall=curve,
            worst=self._worst(strict, top, codes),
        )

    def _prepare(self, request: Request) -> None:
        """Do what is done once, such as loading kernels, before the clock starts."""
        if request.diffuse:
            diffusion(self.queries.snapshot, jobs=self.jobs, progress=self.progress)
        answer(next(self._batches(request, np.full(1, request.k), whole=False))[1])

    def _top(self, request: Request) -> tuple[np.ndarray, np.ndarray]:
        """The top k rows of each query, padded with NONE, and its nearest prototype's label."""
        count = len(self.queries)
        top = np.full((count, min(request.k, self.queries.snapshot.alive.count)), NONE, np.int32)
        recognised = np.full(count, NONE)
        for at, (rows, label) in self._answers(request.method, request, np.full(count, request.k)):
            top[at, : len(rows)] = rows
            recognised[at] = NONE if label is None else label
        return top, recognised

    def _deep_scores(
        self, request: Request
    ) -> tuple[float | None, float | None, list[float] | None]:
        """Full MAP, the bull's-eye and the precision-recall curve, as far as they are wanted."""
        queries, member = self.queries, self.queries.outside is None
        depths = 2 * (queries.relevant + member)
        precisions, eyes, curves = [], [], []
        if self.full_map or self.curves:
            count = len(queries) if self.full_map else min(len(queries), CURVE_QUERIES)
            tops = np.full(count, request.k)
            with self.trec.run(request.method) if self.trec else nullcontext() as write:
                for at, (rows, _) in self._answers("full rankings", request, tops, True):
                    hits, relevant = self._hits(at, rows), queries.relevant[at]
                    precisions.append(metrics.average_precision(hits, relevant))
                    eyes.append(metrics.bullseye(hits, relevant, member=member))
                    curves.append(metrics.interpolated_precision(hits, relevant))
                    if write:
                        write(at, rows)
        if depths.max() <= 2 * BULLSEYE_CLASS:
            eyes = [
                metrics.bullseye(self._hits(at, rows), queries.relevant[at], member=member)
                for at, (rows, _) in self._answers("bull's-eye", request, depths)
            ]
        elif not self.full_map:
            eyes = []
        return (
            float(np.mean(precisions)) if self.full_map else None,
            float(np.mean(eyes)) if eyes else None,
            np.mean(curves, 0).tolist() if curves else None,
        )

    def _recall(self, request: Request, top: np.ndarray) -> float:
        """The share of the exact top k that is in `top`."""
        if request.k not in self._exact:
            self._exact[request.k] = self._top(Request(k=request.k, method="exact"))[0]
        exact = self._exact[request.k]
        found = sum(
            np.isin(row[row != NONE], own).sum() for row, own in zip(exact, top, strict=True)
        )
        return float(found / np.count_nonzero(exact != NONE))

    @cached_property
    def _exact(self) -> dict[int, np.ndarray]:
        return {}

    def _answers(
        self, stage: str, request: Request, depths: np.ndarray, whole: bool = False
    ) -> Iterator[tuple[int, Answer]]:
        """The number and answer of each of the first `len(depths)` queries."""
        numbers, batches = zip(*self._batches(request, depths, whole=whole), strict=True)
        done = 0
        for chosen, answers in zip(numbers, self.workers.map(answer, batches), strict=True):
            yield from zip(chosen.tolist(), answers, strict=True)
            done += len(chosen)
            self.progress(f"Evaluating {stage}", done, len(depths))

    def _batches(
        self, request: Request, depths: np.ndarray, *, whole: bool
    ) -> Iterator[tuple[np.ndarray, QueryBatch]]:
        queries, count = self.queries, len(depths)
        rows_each = len(queries.snapshot) if whole else int(depths.max())
        size = (
            min(BATCH_QUERIES, BATCH_ROWS // rows_each, count // (4 * self.workers.count + 1)) + 1
        )
        folds = self._folds if METHODS[request.method].by_prototype else [(np.arange(count), None)]
        for numbers, prototypes in folds:
            numbers = numbers[numbers < count]
            for span in spans(len(numbers), size):
                chosen = numbers[span]
                places, excluded_groups = queries.places[chosen], queries.excluded_groups[chosen]
                outside = queries.outside.stack.take(places) if queries.outside else None
                yield (
                    chosen,
                    QueryBatch(
                        queries.snapshot,
                        request,
                        places,
                        excluded_groups,
                        depths[chosen],
                        whole,
                        outside,
                        prototypes,
                        queries.searched,
                        [queries.own_place(at) for at in chosen],
                    ),
                )

    @cached_property
    def _folds(self) -> list[tuple[np.ndarray, Prototypes | None]]:
        """Query numbers, each set with prototypes that none of those queries helped to build."""
        queries, snapshot = self.queries, self.queries.snapshot
        if queries.outside is not None:
            stored = len(snapshot.prototypes.stack)
            own = None if stored else prototypes_of(snapshot, snapshot.alive.mask, self.jobs)
            return [(np.arange(len(queries)), own)]
        by_group = bool((queries.excluded_groups != NONE).any())
        folds = assign_folds(snapshot, self.seed, by_group=by_group)
        sets: list[tuple[np.ndarray, Prototypes | None]] = []
        for fold in range(FOLDS):
            if len(numbers := np.flatnonzero(folds[queries.places] == fold)):
                sets.append((numbers, prototypes_of(snapshot, folds != fold, self.jobs)))
            self.progress("Building prototypes", fold + 1, FOLDS)
        return sets

    def _hits(self, at: int, rows: np.ndarray) -> np.ndarray:
        return self.queries.judged(at, rows) == self.queries.labels[at]

    def _confused(self, recognised: np.ndarray) -> list[Confusion]:
        names, truth = self.queries.names, self.queries.labels
        wrong = recognised != truth
        pairs = Counter(sorted(zip(truth[wrong].tolist(), recognised[wrong].tolist(), strict=True)))
        return [
            Confusion(
                label=names[own], taken_for=None if other == NONE else names[other], count=count
            )
            for (own, other), count in pairs.most_common(MOST_CONFUSED)
        ]

    def _per_class(self, precision: np.ndarray, first: np.ndarray) -> list[ClassScore]:
        labels = self.queries.labels
        counts, sums, right = (np.bincount(labels, w) for w in (None, precision, first))
        return [
            ClassScore(
                label=self.queries.names[code],
                queries=int(counts[code]),
                map_at_k=float(sums[code] / counts[code]),
                precision_at_1=float(right[code] / counts[code]),
            )
            for code in np.flatnonzero(counts)
        ]

    def _worst(self, precision: np.ndarray, top: np.ndarray, codes: np.ndarray) -> list[Miss]:
        queries = self.queries
        return [
            Miss(
                query=queries.member(at),
                average_precision=float(precision[at]),
                hits=[
                    replace(hit, label=None if code == NONE else queries.names[code])
                    for hit, code in zip(
                        queries.snapshot.members(top[at][top[at] != NONE]), codes[at], strict=False
                    )
                ],
            )
            for at in np.argsort(precision, kind="stable")[:WORST]
            if precision[at] < 1
        ]
