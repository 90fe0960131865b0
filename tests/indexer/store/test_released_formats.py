"""`released/` holds a catalogue of six synthetic glyphs in each format. Never write one again."""

import lzma
from pathlib import Path

import pytest

from indexer import emd
from retrieval import Index

RELEASED = sorted(Path(__file__).with_name("released").glob("format-*.sqlite.xz"))


@pytest.mark.parametrize("file", RELEASED, ids=lambda file: file.name)
def test_a_released_index_opens_whole_and_meets_shapes_of_its_own_recipe(file, tmp_path):
    (tmp_path / "catalogue.sqlite").write_bytes(lzma.decompress(file.read_bytes()))
    index = Index.open(tmp_path)
    members = index.members()
    assert sorted((m.label, m.group) for m in members) == [
        (label, group) for label in "6bj" for group in ("one", "two")
    ]
    assert (index.info().prototypes, index.check().repaired) == (3, [])
    recipe = index.snapshot.settings.recipe
    for member in members:
        stored = index.stored_shape(member.id)
        remade = recipe.shape_of(index.stored_ink(member.id), len(stored))
        assert emd(remade, stored) < 0.1  # processors round a little differently
        assert index.query(remade, 1, "sketch")[0].id == member.id
        assert index.classify(remade)[0].label == member.label
