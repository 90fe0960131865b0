"""No stored label is lost to a folder of annotation files of which one is being written."""

from types import SimpleNamespace

import pytest

from indexer.pipeline.labelling import keep_copy, read_collection
from indexer.sources.options import Options
from indexer.sources.scan import scan


@pytest.mark.parametrize("labels", ["notes", "notes/page.box"])
def test_a_box_file_that_is_cut_short_loses_no_label(pages, labels):
    (pages / "notes").mkdir()
    file, text = pages / "notes/page.box", "".join(f"a {x} 10 {x + 9} 20 0\n" for x in range(6))
    file.write_text(text)
    blobs, row = {}, (1, "page.png", 0, None, (1, 1, 9, 9), None, "stored", None, None)
    catalogue = SimpleNamespace(
        blob=blobs.get, set_blob=blobs.__setitem__, columns=lambda *_, **__: [row]
    )

    def labels_now(stored=catalogue):
        read, copy = read_collection(pages, scan(pages), Options(labels=labels), None, stored)
        return [entry.label for entry in read.table["page.png"].values()], copy

    keep_copy(catalogue, labels_now(None)[1])
    for end in [*range(text.index("a 5") - 1), -3]:
        file.write_text(text[:end])
        assert labels_now() == (["stored"], None)
    file.write_text(text.replace("a", "b"))
    assert labels_now()[0] == ["b"] * 6
