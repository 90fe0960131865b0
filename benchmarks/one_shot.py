"""Omniglot's 20 official one-shot runs: 20 queries each, among one example of 20 characters.

    python benchmarks/one_shot.py DATA [--weights default open FILE]

Each run's examples are indexed with default settings, and each query takes its nearest. The runs
come from Omniglot's evaluation alphabets, on which no weights were fitted or chosen.
"""

from harness import arguments, fresh, print_table

from retrieval import Index

ALIGNMENTS = (None, "affine")


def trials(run):
    """The file of each query, and that of its right answer."""
    lines = (run / "class_labels.txt").read_text().splitlines()
    return [[run.parent / name for name in line.split()] for line in lines if line]


def errors(run, work, weights, jobs):
    """For each alignment, whether each of a run's queries is answered wrongly."""
    queries, answers = zip(*trials(run), strict=True)
    options = {"preset": "handwriting", "weights": weights, "jobs": jobs}
    index = Index.build(run / "training", fresh(work / "one-shot"), **options)
    return [
        [
            hits[0].path != answer.name
            for hits, answer in zip(index.query_many(queries, 1, align=align), answers, strict=True)
        ]
        for align in ALIGNMENTS
    ]


def row(given, weights):
    runs = sorted((given.data / "one-shot").glob("run*"))
    found = [errors(run, given.work, weights, given.jobs) for run in runs]
    columns = ([wrong for run in column for wrong in run] for column in zip(*found, strict=True))
    return weights, *(f"{sum(c) / len(c):.2%} ({sum(c)} of {len(c)})" for c in columns)


if __name__ == "__main__":
    given = arguments(__doc__, weights=["default", "open"], jobs=1)
    rows = (row(given, weights) for weights in given.weights)
    print_table(["weights", "error", "with affine alignment"], rows)
