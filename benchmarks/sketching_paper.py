"""Table 4 of Nayyeri and Nasrudin, rebuilt on persian-undotted with 100 queries."""

from harness import arguments, print_table

from retrieval import Index

QUERIES = 100
PAPER = {
    "exact": (97, "37 h 54 min"),
    "embedding": (84, "15 h 42 min"),
    "sketch": (89, "17 h 38 min"),
}


def rows(source, work, seed):
    runs = (
        ("pixel-contour", work / f"{source.name}-pixel-contour", list(PAPER)),
        ("handwriting", work / source.name, [*PAPER, "rerank"]),
    )
    for preset, directory, methods in runs:
        index = Index.build(source, directory, preset=preset, prototypes=preset == "handwriting")
        for score in index.evaluate(methods=methods, sample=QUERIES, seed=seed):
            yield (
                f"`{preset}`",
                f"`{score.method}`",
                f"{100 * score.map_at_k:.1f}",
                f"{100 * score.lenient_map_at_k:.1f}",
                f"{score.ms_per_query * QUERIES / 1000:.2f} s",
                *(PAPER[score.method] if preset == "pixel-contour" else (None, None)),
            )


if __name__ == "__main__":
    given = arguments(__doc__, seed=0)
    print_table(
        ["preset", "method", "MAP@10, %", "lenient, %", "time", "paper's MAP", "paper's time"],
        rows(given.data / "persian-undotted", given.work, given.seed),
    )
