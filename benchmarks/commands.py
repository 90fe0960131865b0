"""Every command and its Python call, for each preset and size, on warped handwriting.

A cell gives the whole process's time and peak memory, then the Python call's time in a warm
process. The peers, in `peers.py`, take their turn with `handwriting` and use its Shapes.
Past 20,000 images, the `--spared` presets leave out the jobs that search once for every image.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import peers
import warps
from harness import SHAPEMOVER, arguments, cached, fresh, print_table, run, timed

from indexer.shapes.settings import PRESETS
from retrieval import Index, pictures

HOG = Path(__file__).with_name("hog.py")
PEERS_PRESET = "handwriting"
SPARED_PAST = 20_000
REPEATED_UNDER = 3  # seconds: a quicker process gets the median of three runs
CALLED_UNDER = 6  # seconds: a longer job takes as long in Python, less the start-up
FIRST_ANSWER = """
import subprocess, sys, urllib.request
image, *command = sys.argv[1:]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    address = next(word for word in server.stdout.readline().split() if word.startswith("http"))
    with open(image, "rb") as file:
        upload = (file.read(), {"Content-Type": "image/png"})
    try:
        urllib.request.urlopen(urllib.request.Request(f"{address.rstrip('/')}/api/search", *upload))
    finally:
        server.kill()
"""


class Job(NamedTuple):
    """`peer` is a title, a function of `peers.py` and its arguments. `reset` undoes the job."""

    title: str
    command: tuple
    call: Callable | None
    peer: tuple = ()
    reset: Callable = lambda: None
    before: tuple = ()
    graph: bool = False


def jobs(index, source, query, work):
    directory, label = index.folder.path, index.members()[0].label
    ask, seen = partial(index.query, query), work / "seen.png"

    def drop_graph():
        (directory / "derived/graph.npz").unlink(missing_ok=True)

    yield Job(
        "`index` again",
        ("index", source),
        partial(Index.build, source, directory),
        ("list and `stat`", peers.listing, source),
    )
    yield Job("`query`", ("query", query), ask, ("HOG + FAISS", peers.query, query))
    yield Job(
        "`query --method exact`",
        ("query", query, "--method", "exact"),
        partial(ask, method="exact"),
        ("a POT scan", peers.scan),
    )
    yield Job(
        "`query --align affine`",
        ("query", query, "--align", "affine"),
        partial(ask, align="affine"),
        ("HOG, then POT", peers.align, query),
    )
    yield Job(
        "`query --diffuse`, first",
        ("query", query, "--diffuse"),
        lambda: Index.open(directory).query(query, diffuse=True),
        ("HOG's graph", peers.neighbours),
        drop_graph,
        graph=True,
    )
    yield Job(
        "`query --diffuse`", ("query", query, "--diffuse"), partial(ask, diffuse=True), graph=True
    )
    yield Job(
        "`classify`",
        ("classify", query),
        partial(index.classify, query),
        ("HOG's class means", peers.classify, query),
    )
    yield Job(
        f"`evaluate --sample {peers.SAMPLE}`",
        ("evaluate", "--sample", peers.SAMPLE),
        partial(index.evaluate, sample=peers.SAMPLE),
        ("HOG + FAISS", peers.evaluate),
    )
    yield Job(
        "`evaluate --full-map --sample 100`",
        ("evaluate", "--full-map", "--sample", 100),
        partial(index.evaluate, sample=100, full_map=True),
    )
    yield Job("`audit`", ("audit",), index.audit, ("HOG's graph", peers.neighbours), graph=True)
    yield Job(
        "`matrix`, one class",
        ("matrix", "--label", label, "-o", work / "matrix.npy"),
        partial(index.matrix, label=label),
        ("POT", peers.matrix, index.snapshot.labels.index(label)),
    )
    other = source / index.members()[0].path
    yield Job(
        "`compare`",
        ("compare", query, other),
        partial(pictures.compare, query, other, index=index),
        ("POT", peers.compare),
    )
    yield Job(
        "`inspect`",
        ("inspect", query, "-o", seen),
        lambda: pictures.inspect(query, index=index).save(seen),
        ("HOG in Matplotlib", peers.inspect, query),
    )
    yield Job("`info`", ("info",), index.info)
    yield Job("`check`", ("check",), index.check, ("SQLite's check, CRCs", peers.check, directory))
    server = (sys.executable, "-c", FIRST_ANSWER, query)
    yield Job("`serve`, to its first hits", ("serve", "--port", 0), None, before=server)
    yield Job(
        "`prototypes --per-class 1`",
        ("prototypes", "--per-class", 1),
        partial(index.build_prototypes, 1),
        ("POT's barycentre", peers.prototypes),
        partial(index.build_prototypes, 0),
    )


def cell(command, call, reset=lambda: None):
    """Time a process, and then the call that `call()` returns."""

    def once():
        reset()
        return run(*command)

    def called(work):
        reset()
        return timed(work)[1]

    whole = once()
    if whole.seconds < REPEATED_UNDER:
        whole = sorted([whole, once(), once()])[1]
    if whole.seconds > CALLED_UNDER or not (work := call()):
        return str(whole)
    seconds = min(called(work) for _ in range(3 if whole.seconds < REPEATED_UNDER else 1))
    return f"{whole}; {seconds * 1000:,.{int(seconds < 0.01)}f} ms"


def table(size, given):
    source, work = warps.make(given.data, given.work, size), given.work
    query = min((work / "queries").glob("persian-letters*/*"))
    where, ours, theirs, timings = ("--index", work / "commands"), {}, {}, {}
    for preset in given.presets:
        command = (*SHAPEMOVER, "index", source, "--preset", preset, *where)
        build = partial(Index.build, source, where[1], preset=preset)
        ours.setdefault("`index`", []).append(
            cell(command, lambda build=build: build, lambda: (fresh(where[1]), cached(source)))
        )
        index, with_peers = Index.open(where[1]), preset == PEERS_PRESET
        if with_peers:
            hog = (sys.executable, HOG, source, work / "hog.faiss")
            theirs["`index`"] = f"HOG + FAISS: {cell(hog, lambda: None, partial(cached, source))}"
            peers.export(index, query, work)
        for job in jobs(index, source, query, work):
            if job.graph and preset in given.spared and size > SPARED_PAST:
                ours.setdefault(job.title, []).append("not run")
                continue
            command = (*job.before, *SHAPEMOVER, *job.command, *where)
            ours.setdefault(job.title, []).append(cell(command, lambda j=job: j.call, job.reset))
            print(size, preset, job.title, ours[job.title][-1], file=sys.stderr)
            if with_peers and job.peer:
                title, peer, *more = job.peer
                command = (sys.executable, peers.__file__, peer.__name__, work, *more)
                if command not in timings:
                    timings[command] = cell(command, partial(peer, work, *more))
                theirs[job.title] = f"{title}: {timings[command]}"
                print(theirs[job.title], file=sys.stderr)
    print_table(
        [f"{size:,} images", *(f"`{preset}`" for preset in given.presets), "peer"],
        ([title, *cells, theirs.get(title)] for title, cells in ours.items()),
    )


if __name__ == "__main__":
    options = arguments(
        __doc__, presets=list(PRESETS), sizes=(100, 20_000, 200_000), spared=["pixel-contour"]
    )
    for name in options.presets:  # any compiling is done off the clock
        few = warps.make(options.data, options.work, min(warps.SIZES))
        Index.build(few, fresh(options.work / "commands"), preset=name).audit()
    for images in options.sizes:
        table(images, options)
