"""A collection of any size, made by warping real handwriting.

    python benchmarks/warps.py DATA WORK [SIZE]

Smaller collections are folders within larger ones: WORK/warped/200000/20000/100. One source image
in twenty is never warped, and is copied to WORK/queries instead.
"""

import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

SETS = ("persian-letters", "persian-digits", "mnist", "omniglot", "chinese")
SIZES = (1_000_000, 200_000, 20_000, 100)
HELD_OUT = 20
JITTER = 0.07  # of each corner, as a share of the image's size


def folder_of(work, size):
    """The folder that holds the first `size` warps."""
    return Path(work, "warped", *(str(larger) for larger in SIZES[1:] if larger >= size))


def make(data, work, size=SIZES[0]):
    """Write the first `size` warps, unless they are there already, and return their folder."""
    files = [file for name in SETS for file in sorted(Path(data, name).glob("*/*"))]
    files = [files[at] for at in np.random.default_rng(0).permutation(len(files))]
    held, sources = files[: len(files) // HELD_OUT], files[len(files) // HELD_OUT :]
    done = folder_of(work, size) / ".complete"
    if not done.exists():
        for file in held:
            shutil.copy(file, _placed(Path(work, "queries"), file, file.name))
        tasks = [
            (work, file, range(at, size, len(sources))) for at, file in enumerate(sources[:size])
        ]
        with ProcessPoolExecutor() as pool:
            list(pool.map(_write, tasks, chunksize=64))
        for smaller in (other for other in SIZES if other <= size):
            (folder_of(work, smaller) / done.name).touch()
    return done.parent


def warped(image, rng):
    """`image`, which is dark on white, with each of its corners moved at random."""
    image = ImageOps.expand(image, max(image.size) // 5 + 2, 255)
    width, height = image.size
    corners = np.array([(0, 0), (0, height), (width, height), (width, 0)], float)
    corners += rng.normal(0, JITTER, (4, 2)) * image.size
    return image.transform(
        image.size, Image.Transform.QUAD, corners.ravel(), Image.Resampling.BILINEAR, fillcolor=255
    )


def _write(task):
    work, file, numbers = task
    with Image.open(file) as source:
        image = source.convert("L")
    for number in numbers:
        folder = folder_of(work, min(size for size in SIZES if size > number))
        warp = warped(image, np.random.default_rng(number))
        warp.save(_placed(folder, file, f"{number}.png"), compress_level=1)


def _placed(folder, source, name):
    folder = folder / f"{source.parent.parent.name}-{source.parent.name}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name


if __name__ == "__main__":
    print(make(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:])))
