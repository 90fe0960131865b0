"""Whole processes: indexing, indexing again, one query and the first run, each beside its floor.

python benchmarks/indexing.py DATA --rows hog silhouette --earlier CHECKOUT   the two headline jobs
"""

import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
from harness import (
    HERE,
    RELEASE,
    SHAPEMOVER,
    arguments,
    cached,
    fresh,
    median_runs,
    print_table,
    run,
)
from PIL import Image

from retrieval.demo.glyphs import GLYPHS, draw_glyph

HOG = Path(__file__).with_name("hog.py")
DECODE = """
import os, sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from PIL import Image
with ThreadPoolExecutor(os.cpu_count()) as pool:
    list(pool.map(lambda path: Image.open(path).load() and None, Path(sys.argv[1]).iterdir()))
"""
LISTING = """
import os, sys
import click, numpy, sqlalchemy
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        os.stat(os.path.join(folder, name))
"""
THE_REST = """
import sys, tempfile
from pathlib import Path
from indexer.shapes.settings import PRESETS
from retrieval import Index
for preset in PRESETS:
    with tempfile.TemporaryDirectory() as place:
        index = Index.build(Path(sys.argv[1], "images"), place, preset=preset, exclude=["[!bd]/"])
        index.query(Path(sys.argv[1], "query.png"), align="affine", diffuse=True)
        index.audit()
"""
IMPORTS = "import click, faiss, numba, numpy, PIL.Image"
LARGE = {  # name: size, mode, file suffix, number of files
    "12-megapixel colour JPEGs": ((4000, 3000), "RGB", "jpg", 200),
    "A4 grey scans at 300 dpi, PNG": ((2480, 3508), "L", "png", 200),
    "colour scans near the pixel limit, TIFF": ((8300, 11900), "RGB", "tif", 200),
}
DISTINCT = 4


def large_images(folder, size, mode, suffix, count):
    """Glyphs on grainy paper. A few are drawn, and the rest are copies."""
    if not (folder / f"{count - 1}.{suffix}").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for number, name in zip(range(DISTINCT), GLYPHS, strict=False):
            rng = np.random.default_rng(number)
            page, side = Image.new("L", size, 255), min(size) * 2 // 3
            page.paste(draw_glyph(name, rng, size=256).resize((side, side)), (side // 4, side // 4))
            grain = rng.integers(20, 28, size[::-1], np.uint8)
            paper = Image.fromarray(np.asarray(page.point(lambda v: v * 4 // 5)) + grain)
            paper.convert(mode).save(folder / f"{number}.{suffix}", quality=90, compress_level=1)
        for number in range(DISTINCT, count):
            (folder / f"{number}.{suffix}").hardlink_to(folder / f"{number % DISTINCT}.{suffix}")
    return folder


def compared(job, ours, peer_name, peer):
    return job, ours, peer_name, peer, f"{peer.seconds / ours.seconds:.2f}x"


def index(given, source, *options, release=HERE):
    """A first build by some release. An earlier one keeps its kernels under `--work`."""
    env = {"PYTHONPATH": str(release)}
    if release != HERE:
        env["NUMBA_CACHE_DIR"] = str(given.work / "earlier-kernels")
    command = (*RELEASE, "index", source, *options)
    return run(*command, "--index", fresh(given.work / "timed"), env=env)


def warm(given, source, *options, release=HERE):
    """Read the files, and index some of each class so that no kernel is compiled while timing."""
    cached(source)
    few = fresh(given.work / "few")
    for folder in filter(Path.is_dir, source.iterdir()):
        (few / folder.name).mkdir(parents=True)
        for file in sorted(folder.iterdir())[:2]:
            shutil.copy(file, few / folder.name)
    index(given, few, *options, release=release)


def beside_hog(given):
    for source in (given.data / name for name in given.sets):
        warm(given, source)
        peer, bare, whole = median_runs(
            given.repeats,
            partial(run, sys.executable, HOG, source, given.work / "hog.faiss"),
            partial(index, given, source, "--no-prototypes"),
            partial(index, given, source),
        )
        yield compared(f"`index --no-prototypes`, {source.name}", bare, "HOG + FAISS", peer)
        yield compared(f"`index`, {source.name}", whole, "HOG + FAISS", peer)


def silhouettes(given):
    """Without `--earlier`, this release is timed beside itself."""
    releases, options = (HERE, given.earlier.resolve()), ("--preset", "silhouette")
    for source in (given.data / name for name in given.silhouettes):
        for release in releases:
            warm(given, source, *options, release=release)
        starts = (partial(index, given, source, *options, release=one) for one in releases)
        ours, earlier = median_runs(given.repeats, *starts)
        job = f"`index --preset silhouette`, {source.name}"
        yield compared(job, ours, given.earlier.name, earlier)


def again_and_query(given):
    python, directory = partial(run, sys.executable, "-c"), given.work / "timed"
    for source in (given.data / name for name in given.sets):
        index(given, source)
        again = partial(run, *SHAPEMOVER, "index", source, "--index", directory)
        ours, floor = median_runs(5, again, partial(python, LISTING, source))
        yield compared(f"`index` again, {source.name}", ours, "start-up, list and `stat`", floor)
        query = partial(run, *SHAPEMOVER, "query", min(source.glob("*/*")), "--index", directory)
        ours, floor = median_runs(7, query, partial(python, IMPORTS))
        yield compared(f"`query`, {source.name}", ours, "importing", floor)


def large(given):
    for number, (name, (*form, count)) in enumerate(list(LARGE.items())[: given.large]):
        folder = large_images(given.work / f"large-{number}", *form, count)
        ours, decoding = index(given, folder), run(sys.executable, "-c", DECODE, folder)
        yield compared(f"`index`, {count} {name}", ours, "decoding", decoding)


def compiling(given):
    cache = {"NUMBA_CACHE_DIR": str(fresh(given.work / "kernels"))}
    demo = given.work / "demo"
    cold, hot = (run(*SHAPEMOVER, "demo", fresh(demo), env=cache) for _ in range(2))
    yield "`demo`, compiling", cold, "kernels cached", hot, None
    cold, hot = (run(sys.executable, "-c", THE_REST, demo, env=cache) for _ in range(2))
    yield "every other preset and job, compiling", cold, "kernels cached", hot, None
    shutil.rmtree(demo)


ROWS = {
    "hog": beside_hog,
    "silhouette": silhouettes,
    "again": again_and_query,
    "large": large,
    "compiling": compiling,
}

if __name__ == "__main__":
    asked = arguments(
        __doc__,
        rows=tuple(ROWS),
        sets=("persian-digits", "mnist"),
        silhouettes=("mpeg7", "leaves", "omniglot"),
        earlier=HERE,
        repeats=3,
        large=len(LARGE),
    )
    print_table(
        ["job", "shapemover", "beside", "its time", "speed ratio"],
        (row for name in asked.rows for row in ROWS[name](asked)),
    )
