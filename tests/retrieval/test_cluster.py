import os
import signal

import numpy as np
import pytest
from distributed import Client, LocalCluster

from indexer import ClusterError, StoreError
from indexer.runtime import workers
from retrieval import Index

LOCAL = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
    "silence_logs": 50,
}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOCAL) as local:
        yield local


def killing_a_worker(cluster):
    """A progress callback that kills one worker process, the first time that it is called."""
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        victims = list(client.run(os.getpid).values())[:1]

    def progress(stage, done, total):
        if victims and done < total:
            os.kill(victims.pop(), signal.SIGKILL)

    return progress, victims


def test_a_cluster_builds_the_same_index_when_a_worker_is_killed(
    cluster, glyph_folder, glyph_index, tmp_path
):
    progress, spared = killing_a_worker(cluster)
    address = cluster.scheduler_address
    index = Index.build(glyph_folder, tmp_path / "index", cluster=address, progress=progress)
    assert not spared
    assert index.members() == glyph_index.members()
    assert np.array_equal(index.snapshot.stack.packed, glyph_index.snapshot.stack.packed)


def test_a_cluster_evaluates_alike_when_a_worker_is_killed(cluster, glyph_index, glyph_folder):
    progress, spared = killing_a_worker(cluster)
    index = Index.open(glyph_index.folder.path, progress=progress)

    def scores(index, **options):
        found = index.evaluate(methods=["sketch", "prototype"], full_map=True, **options)
        found += index.evaluate(glyph_folder, **options)
        return [score.as_dict(per_class=True) | {"ms_per_query": 0} for score in found]

    assert scores(index, cluster=cluster.scheduler_address) == scores(glyph_index)
    assert not spared


def test_a_cluster_gives_the_same_matrix(cluster, glyph_index):
    there, here = glyph_index.matrix(cluster=cluster.scheduler_address), glyph_index.matrix()
    assert np.array_equal(there.distances, here.distances)


def test_an_address_that_is_no_scheduler_is_named(glyph_index, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 1)
    with pytest.raises(ClusterError, match="no Dask scheduler"):
        glyph_index.evaluate(cluster="nonsense://")


def test_a_scheduler_without_workers_is_named(glyph_index, monkeypatch):
    monkeypatch.setattr(workers, "WORKER_SECONDS", 0.2)
    with (
        LocalCluster(n_workers=0, **LOCAL) as empty,
        pytest.raises(ClusterError, match="no workers"),
    ):
        glyph_index.evaluate(cluster=empty.scheduler_address)


def test_workers_that_cannot_see_the_files_fail_the_job(cluster, own_glyphs, tmp_path):
    index = Index.build(own_glyphs, tmp_path / "index", prototypes=False)
    address = cluster.scheduler_address
    index.progress = lambda *_: own_glyphs.exists() and own_glyphs.rename(tmp_path / "unmounted")
    with pytest.raises(ClusterError, match="cannot see"):
        index.read_folder(own_glyphs, cluster=address)
    (faiss_file,) = index.folder.derived.glob("*.faiss")
    faiss_file.unlink()
    with pytest.raises(StoreError, match="a worker cannot read"):
        index.evaluate(cluster=address)
