"""The time and memory of `shapemover fit` beside those of a build, as a collection grows.

python benchmarks/fit_cost.py DATA [--set mnist] [--images 2000 10000] [--jobs 2]
"""

import json
import os

from harness import SHAPEMOVER, arguments, copied, fresh, print_table, run
from numpy.random import default_rng


def with_cpu(*words):
    """A command's run, and the seconds of processor time that it took."""
    before = sum(os.times()[2:4])
    return run(*SHAPEMOVER, *words), sum(os.times()[2:4]) - before


def row(given, images):
    files = default_rng(0).permutation(sorted((given.data / given.set).glob("*/*")))[:images]
    source, directory = copied(files, given.work / "fit-sample"), given.work / "fit-index"
    for _ in range(2):  # the first may have to compile
        build, build_cpu = with_cpu("index", source, "--index", fresh(directory), "-j", given.jobs)
    fit, fit_cpu = with_cpu("fit", "--index", directory, "--format", "json", "-j", given.jobs)
    report = json.loads(fit.stdout)
    builds = f"{fit.seconds / build.seconds:.1f}", f"{fit_cpu / build_cpu:.1f}"
    return len(files), build, fit, *builds, report["before"], report["after"], report["changed"]


if __name__ == "__main__":
    given = arguments(__doc__, set="mnist", images=[2000, 10000], jobs=os.cpu_count())
    print_table(
        ["images", "build", "fit", "in builds", "in builds, by CPU", "before", "after", "kept"],
        (row(given, images) for images in given.images),
    )
