import json
import os
import signal

import numpy as np
import pytest
from distributed import Client, LocalCluster
from PIL import Image, ImageDraw

from indexer import ClusterError, StoreError
from indexer.pipeline import plan, tasks
from indexer.runtime import workers
from retrieval import Index
from retrieval.demo.page import draw_page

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


def write_pages(folder):
    """Two strips of writing, and a blank page between them, in one file."""
    page, _ = draw_page(np.random.default_rng(0))
    strips = [page.crop((0, top, page.width, top + page.height // 3)) for top in (0, 200)]
    blank = Image.new(page.mode, strips[0].size, "white")
    strips[0].save(folder / "book.tif", save_all=True, append_images=[blank, strips[1]])


def write_annotated_page(folder):
    """A page, and a COCO file with the polygons of its first words."""
    page, words = draw_page(np.random.default_rng(0))
    page.save(folder / "page.png")
    boxes = [box for _, box in words[:6]]
    coco = {
        "images": [{"id": 1, "file_name": "page.png"}],
        "categories": [{"id": at, "name": word} for at, (word, _) in enumerate(words[:6])],
        "annotations": [
            {
                "image_id": 1,
                "category_id": at,
                "segmentation": [[x, y, x + w, y, x + w, y + h, x, y + h]],
            }
            for at, (x, y, w, h) in enumerate(boxes)
        ],
    }
    (folder / "coco.json").write_text(json.dumps(coco))


def write_sheets(folder):
    """Two sheets of three specimens, each in the folder of its class."""
    for sides in (3, 5):
        sheet = Image.new("RGB", (400, 160), "white")
        for x in (70, 200, 330):
            ImageDraw.Draw(sheet).regular_polygon((x, 80, 50), sides, x, "darkgreen")
        (folder / str(sides)).mkdir()
        sheet.save(folder / str(sides) / "sheet.png")


@pytest.mark.parametrize(
    ("write", "options"),
    [
        (write_pages, {"split": "words"}),
        (write_pages, {"split": "glyphs"}),
        (write_annotated_page, {"preset": "words", "labels": "coco.json"}),
        (write_sheets, {"split": "objects"}),
    ],
    ids=["words", "glyphs", "annotations", "objects"],
)
def test_a_cluster_finds_the_same_items_on_pages_and_sheets(
    cluster, tmp_path, monkeypatch, write, options
):
    monkeypatch.setattr(plan, "SMALL_FILE", 0)  # so that one file's pages go to several workers
    monkeypatch.setattr(tasks, "TASK_PAGES", 1)
    (source := tmp_path / "scans").mkdir()
    write(source)
    monkeypatch.chdir(source)  # where the workers are not
    here = Index.build(".", tmp_path / "here", jobs=1, **options)
    there = Index.build(".", tmp_path / "there", cluster=cluster.scheduler_address, **options)
    assert len(here) >= 6
    assert (there.members(), there.report.skipped) == (here.members(), here.report.skipped)
    assert np.array_equal(there.snapshot.stack.packed, here.snapshot.stack.packed)
    assert [one.shape for one in there.prototypes()] == [one.shape for one in here.prototypes()]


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
