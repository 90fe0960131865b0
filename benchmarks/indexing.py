"""Whole processes: indexing, indexing again, one query and the first run, each beside its floor."""

import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
from harness import SHAPEMOVER, arguments, fresh, median_runs, print_table, run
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
import numpy, sqlalchemy, typer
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
IMPORTS = "import contourpy, faiss, numba, numpy, PIL.Image, pydantic, rich, typer"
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


def compared(job, ours, peer_name, peer, repeats):
    first, second = median_runs(repeats, ours, peer)
    return job, first, peer_name, second, f"{second.seconds / first.seconds:.2f}x"


def rows(given):
    directory, python = given.work / "timed", partial(run, sys.executable, "-c")

    def index(source, *options):
        return run(*SHAPEMOVER, "index", source, "--index", fresh(directory), *options)

    for source in (given.data / name for name in given.sets):
        image = min(source.glob("*/*"))
        peer = partial(run, sys.executable, HOG, source, given.work / "hog.faiss")
        for options in (["--no-prototypes"], []):
            job = f"`{' '.join(['index', *options])}`, {source.name}"
            yield compared(job, partial(index, source, *options), "HOG + FAISS", peer, 5)
        again = partial(run, *SHAPEMOVER, "index", source, "--index", directory)
        floor = partial(python, LISTING, source)
        yield compared(
            f"`index` again, {source.name}", again, "start-up, list and `stat`", floor, 5
        )
        query = partial(run, *SHAPEMOVER, "query", image, "--index", directory)
        yield compared(f"`query`, {source.name}", query, "importing", partial(python, IMPORTS), 7)

    for number, (name, (*form, count)) in enumerate(LARGE.items()):
        if number < given.large:
            folder = large_images(given.work / f"large-{number}", *form, count)
            decode = partial(python, DECODE, folder)
            yield compared(
                f"`index`, {count} {name}", partial(index, folder), "decoding", decode, 1
            )

    cache = {"NUMBA_CACHE_DIR": str(fresh(given.work / "kernels"))}
    demo = given.work / "demo"
    cold, warm = (run(*SHAPEMOVER, "demo", fresh(demo), env=cache) for _ in range(2))
    yield "`demo`, compiling", cold, "kernels cached", warm, None
    cold, warm = (run(sys.executable, "-c", THE_REST, demo, env=cache) for _ in range(2))
    yield "every other preset and job, compiling", cold, "kernels cached", warm, None
    shutil.rmtree(demo)


if __name__ == "__main__":
    print_table(
        ["job", "shapemover", "beside", "its time", "speed ratio"],
        rows(arguments(__doc__, sets=("persian-digits", "mnist"), large=len(LARGE))),
    )
