import multiprocessing
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import indexer
from indexer.runtime.workers import open_workers

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(indexer.__file__).parent.parent)}
PARENT = """
import sys, time
from indexer.runtime.workers import open_workers

def work():
    print("working", flush=True)
    time.sleep(60)

with open_workers(3, processes=True) as workers:
    workers.submit(work)
    if sys.argv[1] == "starting":
        print("starting", flush=True)
    time.sleep(60)
"""
POOL = """
import gc, multiprocessing, sys
from pathlib import Path
from indexer.runtime import workers
from retrieval import Index

workers.WORTH_A_PROCESS = 1

def nearest(index):
    return [hit.path for hit in index.query(Path(sys.argv[2], "b", "01.png"), method="sketch")]

def build(directory):
    frozen = gc.get_freeze_count()
    index = Index.build(sys.argv[2], directory, jobs=2)
    return len(index), nearest(index), gc.get_freeze_count() - frozen

if __name__ == "__main__":
    # A fork then copies libraries that are in use.
    expected = nearest(Index.build(sys.argv[2], "parent", jobs=1))
    with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
        found = pool.apply_async(build, ["index"]).get(300)
    assert found == (48, expected, 0), found
"""


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("moment", ["starting", "working"])
def test_workers_and_resource_trackers_exit_when_their_parent_is_killed(moment):
    command = [sys.executable, "-c", PARENT, moment]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
        deadline = time.monotonic() + 8
        while (survivors := list(filter(alive, children))) and time.monotonic() < deadline:
            time.sleep(0.05)
    for survivor in survivors:
        survivor.kill()
    assert len(children) >= 3
    assert survivors == []


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_an_index_is_built_inside_a_multiprocessing_pool(method, glyph_folder, tmp_path):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {method}")
    (tmp_path / "script.py").write_text(POOL)
    command = [sys.executable, "script.py", method, glyph_folder]
    done = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_workers_start_before_their_results_are_asked_for():
    started = threading.Event()
    with open_workers(2) as workers:
        results = workers.map(lambda task: started.set() or -task, range(50))
        assert started.wait(60)
        assert list(results) == [-task for task in range(50)]
