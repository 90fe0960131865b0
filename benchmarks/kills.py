"""Kill `index` at random moments; the index must stay whole, and end as a clean build does."""

import os
import random
import signal
import subprocess
from contextlib import suppress

from harness import SHAPEMOVER, arguments, fresh, print_table, run

from retrieval import Index


def answers(index, files):
    found = index.query_many(files, method="exact")
    hits = [[(hit.path, hit.label, hit.distance) for hit in hits] for hits in found]
    return hits, index.classify_many(files), [member.path for member in index.members()]


def stress(source, work, kills, rng):
    directory, files = work / "killed", sorted(source.glob("*/*"))[::200]
    command = [*SHAPEMOVER, "index", str(source), "--exclude=", "--index", str(directory)]
    half = [f"--exclude={folder.name}" for folder in sorted(source.iterdir())[::2]]

    def begin(update):
        fresh(directory)
        if update:  # half the classes, whose prototypes the update will keep
            run(*command[:-2], *half, "--index", directory)

    expected = {}
    for update in (True, False):
        begin(update)
        seconds = run(*command).seconds
        expected[update] = answers(Index.open(directory), files)
    assert expected[True][0] == expected[False][0]
    killed = resumed = finished = 0
    while killed < kills:
        begin(update := bool(finished % 2))
        stored = 0
        while True:
            child = subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)
            with suppress(subprocess.TimeoutExpired):
                child.wait(rng.uniform(0.1, 0.9) * seconds if killed < kills else None)
            if child.returncode is not None:
                break
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            killed += 1
            if (directory / "catalogue.sqlite").exists():
                images = Index.open(directory).info().images
                assert images >= stored, "a kill lost images that had been committed"
                stored, resumed = images, resumed + bool(images)
        index = Index.open(directory)
        report = index.check()
        assert child.returncode == 0 and not report.repaired and not report.damaged
        assert answers(index, files) == expected[update]
        finished += 1
    return source.name, killed, resumed, finished


if __name__ == "__main__":
    given = arguments(__doc__, set="persian-undotted", kills=50, seed=0)
    print_table(
        [
            "set",
            "kills",
            "that left images to resume from",
            "builds that ended as a clean one does",
        ],
        [stress(given.data / given.set, given.work, given.kills, random.Random(given.seed))],
    )
