"""What the benchmarks share: arguments, clocks, whole-process runs and tables."""

import argparse
import os
import pickle
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import NamedTuple

import psutil

SHAPEMOVER = (sys.executable, "-m", "retrieval.cli")
RELEASE = (sys.executable, "-P", *SHAPEMOVER[1:])  # that of PYTHONPATH, whatever the working folder
HERE = Path(__file__).resolve().parents[1]  # this checkout


class Run(NamedTuple):
    """Wall time, peak memory with the children's (mapped files aside), and output."""

    seconds: float
    megabytes: float
    stdout: str

    def __str__(self):
        return f"{self.seconds:.{1 if self.seconds < 100 else 0}f} s, {self.megabytes:,.0f} MB"


def arguments(description, **extra):
    """Parse DATA, `--work`, and an option for each of `extra`, whose value is its default."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds SET/CLASS/IMAGE")
    scratch = Path(tempfile.gettempdir(), "shapemover-benchmarks")
    parser.add_argument("--work", type=Path, default=scratch, help="for indexes and made images")
    for name, default in extra.items():
        several = isinstance(default, list | tuple)
        kind = type(default[0] if several else default)
        parser.add_argument(f"--{name}", type=kind, default=default, nargs="+" if several else None)
    parsed = parser.parse_args()
    parsed.work.mkdir(parents=True, exist_ok=True)
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    return parsed


def fresh(directory):
    """`directory`, which does not exist any more."""
    shutil.rmtree(directory, ignore_errors=True)
    return directory


def copied(files, folder):
    """`folder`, which now holds only copies of these files, each in the folder of its class."""
    fresh(folder)
    for file in files:
        (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder / file.parent.name)
    return folder


def remembered(file, make):
    """What `make` returns, which is kept in a scratch file for the next run."""
    if not file.exists():
        file.write_bytes(pickle.dumps(make()))
    return pickle.loads(file.read_bytes())


def cached(folder):
    """Read every file, so that whoever comes first does not pay the disk for both."""
    with ThreadPoolExecutor(16) as pool:
        files = (path for path in folder.rglob("*") if path.is_file())
        return sum(pool.map(lambda path: len(path.read_bytes()), files))


def timed(work, *given, **options):
    """The result of a call, and its seconds."""
    started = time.perf_counter()
    result = work(*given, **options)
    return result, time.perf_counter() - started


def mean_seconds(work, inputs):
    """The mean time of `work` over `inputs`, after one call to warm up."""
    work(inputs[0])
    return timed(lambda: [work(one) for one in inputs])[1] / len(inputs)


def run(*command, env=None):
    """Run a command to its end."""
    words, environment = list(map(str, command)), os.environ | (env or {})
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    started = time.perf_counter()
    with (
        ThreadPoolExecutor(1) as watcher,
        subprocess.Popen(words, stdout=PIPE, stderr=PIPE, text=True, env=environment) as child,
    ):
        peak = watcher.submit(_peak, child)
        out, errors = child.communicate()
        seconds = time.perf_counter() - started
    if child.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{errors}")
    return Run(seconds, peak.result() / 1e6, out)


def median_runs(repeats, *starts):
    """For each function that starts a run, its run of median time. They take turns."""
    rounds = [[start() for start in starts] for _ in range(repeats)]
    return [statistics.median_low(runs) for runs in zip(*rounds, strict=True)]


def print_table(header, rows):
    """Print Markdown, a row as soon as it is known."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        cells = ("" if c is None else f"{c:.3f}" if isinstance(c, float) else str(c) for c in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()


def _peak(child):
    peak, family, looks = 0, [], 0
    while child.returncode is None:
        with suppress(psutil.Error):
            if looks % 10 == 0:
                parent = psutil.Process(child.pid)
                family = [parent, *parent.children(recursive=True)]
            looks += 1
            memories = [process.memory_info() for process in family]
            peak = max(peak, sum(one.rss - getattr(one, "shared", 0) for one in memories))
        time.sleep(0.05)
    return peak
