import multiprocessing
import os
import subprocess
import sys

import pytest

SCRIPT = """
import multiprocessing, numpy as np
from indexer.store.vectors import SketchIndex

def train():
    sample = np.random.default_rng(0).random((5000, 16), np.float32)
    return SketchIndex.trained(sample, 200_000).lists

lists = train()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(train).get(20) == lists > 1
"""


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_partitions_an_index_after_its_parent_has():
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", SCRIPT], env=environment, check=True)
