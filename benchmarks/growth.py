"""Adding 100 images to a large index, beside an earlier release.

    python benchmarks/growth.py DATA --earlier CHECKOUT

Reading a million images takes long and tells nothing here. So each release indexes 20,000 warps,
and then the files are linked, and their rows copied, until there are `--sizes` of them.
"""

import json
import os
import random
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import warps
from harness import HERE, RELEASE, arguments, fresh, print_table, run, timed

BASE, ADDED, POINTS = 20_000, 100, 64
UNUSED = ".unused"  # marks an index to which nothing has been added yet


def linked(base, source, copies):
    """The folder `source`, in which each image of `base` stands `copies` times."""
    if not (done := source / ".complete").exists():
        for file in base.rglob("*.png"):
            (folder := source / "0" / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder)
        for copy in range(1, copies):
            shutil.copytree(source / "0", source / str(copy), copy_function=os.link)
        done.touch()
    return source


def multiply(directory, copies):
    """Give each copy of a file the rows of the first. Links share their size and times."""
    with closing(sqlite3.connect(directory / "catalogue.sqlite")) as database, database:
        database.create_function("new_key", 0, lambda: random.getrandbits(64) - 2**63)
        for copy in range(1, copies):
            changed = {"id": f"id + {copy * BASE}", "key": "new_key()"}
            changed["path"] = f"'{copy}' || substr(path, 2)"
            for table in ("items", "shapes"):
                names = [f'"{row[1]}"' for row in database.execute(f"PRAGMA table_info({table})")]
                values = ", ".join(changed.get(name.strip('"'), name) for name in names)
                database.execute(
                    f"INSERT INTO {table} ({', '.join(names)}) "
                    f"SELECT {values} FROM {table} WHERE id <= {BASE}"
                )
        database.execute("DELETE FROM prototypes")
    shutil.rmtree(directory / "derived")


def in_python(directory, files):
    """Run in a process of its own, which imports the release that is being timed."""
    from retrieval import Index

    index, files = Index.open(directory), [Path(file) for file in files]
    index.query(files[0])
    batches = [files[at : at + ADDED] for at in range(0, len(files), ADDED)]
    seconds = [timed(index.add, some, [f.parent.name for f in some])[1] for some in batches]
    print(json.dumps(min(seconds)))


def grown(given, release, size):
    """The source, and a release's index of it with the command that updates that."""
    base = warps.make(given.data, given.work, BASE)
    source = linked(base, given.work / f"linked-{size}", size // BASE)
    directory, env = given.work / f"growing-{release.name}-{size}", {"PYTHONPATH": str(release)}
    index = (*RELEASE, "index", source, "--index", directory, "--preset", "handwriting")
    fresh(source / "new")
    if not (directory / UNUSED).exists():
        others = [word for copy in range(1, size // BASE) for word in ("--exclude", f"/{copy}/")]
        fresh(directory)
        run(*index, "--points", POINTS, *others, env=env)
        multiply(directory, size // BASE)
        run(*index, "--exclude", "nothing", env=env)
        (directory / UNUSED).touch()
    return source, directory, index


def times(given, release, size):
    """The least seconds of `index` with new images and of `Index.add`, over some rounds."""
    (source, directory, index), env = grown(given, release, size), {"PYTHONPATH": str(release)}
    (directory / UNUSED).unlink()
    count = given.repeats * ADDED
    held = sorted((given.work / "queries").glob("*/*"))
    random.Random(0).shuffle(held)
    commands = []
    for start in range(0, count, ADDED):
        for file in held[start : start + ADDED]:
            (folder := source / "new" / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder)
        commands.append(run(*index, env=env).seconds)
    files = held[count : 2 * count]
    adding = run(sys.executable, __file__, "--add", directory, *files, env=env)
    return min(commands), json.loads(adding.stdout)


def rows(given):
    for size in given.sizes:
        earlier, ours = (times(given, release, size) for release in (given.earlier, HERE))
        for job, before, now in zip(("`index`", "`Index.add`"), earlier, ours, strict=True):
            yield f"{size:,}", job, f"{now:.2f} s", f"{before:.2f} s", f"{before / now:.1f}x"


if __name__ == "__main__" and sys.argv[1:2] == ["--add"]:
    in_python(sys.argv[2], sys.argv[3:])
elif __name__ == "__main__":
    options = arguments(__doc__, earlier=HERE, sizes=(BASE, 1_000_000), repeats=2)
    print_table(["images", "100 more by", "now", "the earlier release", "ratio"], rows(options))
