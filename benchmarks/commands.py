"""Every command and its Python call, for each preset and size, on warped handwriting.

A cell gives the whole process's time and peak memory, then the Python call's time in a warm
process. Any job but `index` is stopped after `--patience` seconds.
"""

import sys
from functools import partial
from pathlib import Path

import warps
from harness import SHAPEMOVER, arguments, fresh, print_table, run, timed

from indexer.settings import PRESETS
from retrieval import Index, pictures

HOG = Path(__file__).with_name("hog.py")
REPEATED_UNDER = 8  # seconds; a longer job takes as long in Python, less the start-up
SAMPLE = 200


def jobs(preset, source, directory, query, work):
    """For each job: its command, its Python call, and its peer's command if there is one."""
    where, vectors = ("--index", directory), work / "hog.faiss"

    def build(again=False):
        return Index.build(source, directory if again else fresh(directory), preset=preset)

    yield (
        "`index`",
        ("index", source, "--preset", preset, *where),
        build,
        ("index", source, vectors),
    )
    index = Index.open(directory)
    label = index.members()[0].label
    for job, command, call in (
        ("`index` again", ("index", source), partial(build, again=True)),
        ("`query`", ("query", query), partial(index.query, query)),
        (
            "`query`, `exact`",
            ("query", query, "--method", "exact"),
            partial(index.query, query, 10, "exact"),
        ),
        (
            "`query --align affine`",
            ("query", query, "--align", "affine"),
            partial(index.query, query, align="affine"),
        ),
        ("`classify`", ("classify", query), partial(index.classify, query)),
        (
            f"`evaluate`, {SAMPLE} queries",
            ("evaluate", "--sample", SAMPLE),
            partial(index.evaluate, sample=SAMPLE),
        ),
        ("`prototypes`, listing", ("prototypes",), index.prototypes),
        ("`audit`", ("audit",), index.audit),
        (
            "`matrix`, one class",
            ("matrix", "--label", label, "-o", work / "m.npy"),
            partial(index.matrix, label=label),
        ),
        (
            "`compare`",
            ("compare", query, query),
            partial(pictures.compare, query, query, index=index),
        ),
        (
            "`inspect`",
            ("inspect", query, "-o", work / "seen.png"),
            lambda: pictures.inspect(query, index=index).save(work / "seen.png"),
        ),
        ("`info`", ("info",), index.info),
        ("`check`", ("check",), index.check),
    ):
        yield job, (*command, *where), call, ("query", query, vectors) if job == "`query`" else None


def table(preset, given):
    cells = {}
    for size in given.sizes:
        source = warps.make(given.data, given.work, size)
        query = min((given.work / "queries").glob("persian-letters*/*"))
        directory = fresh(given.work / "commands")
        for job, command, call, peer in jobs(preset, source, directory, query, given.work):
            patience = None if job == "`index`" else given.patience
            whole = run(*SHAPEMOVER, *command, patience=patience)
            cell = str(whole or f"over {patience} s")
            if whole and whole.seconds < REPEATED_UNDER:
                seconds = min(timed(call)[1] for _ in range(2 if whole.seconds < 3 else 1))
                cell += f"; {seconds * 1000:,.{0 if seconds > 0.01 else 1}f} ms"
            cells.setdefault(job, {})[size] = cell
            if peer and preset == "handwriting":
                cells.setdefault(f"HOG + FAISS, {peer[0]}", {})[size] = run(
                    sys.executable, HOG, *peer
                )
    print_table(
        [f"`{preset}`", *(f"{size:,}" for size in given.sizes)],
        ([job, *row.values()] for job, row in cells.items()),
    )


if __name__ == "__main__":
    options = arguments(__doc__, presets=list(PRESETS), sizes=(100, 20_000, 200_000), patience=600)
    for name in options.presets:
        table(name, options)
