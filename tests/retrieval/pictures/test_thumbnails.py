import io
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps

from indexer import InvalidInputError
from retrieval import Index
from retrieval.demo.glyphs import draw_glyph
from retrieval.pictures import thumbnail
from retrieval.pictures.thumbnails import Thumbnails


def red_glyph(name="b", size=64):
    """Stored ink has no colour, so red shows that an original was read."""
    return ImageOps.colorize(draw_glyph(name, np.random.default_rng(0), size=size), "red", "white")


def shown(index, member=None, **options):
    png = thumbnail(index, member or index.members()[0], **options)
    return np.asarray(Image.open(io.BytesIO(png), formats=["PNG"]))


@pytest.fixture
def index(tmp_path):
    (tmp_path / "images").mkdir()
    red_glyph().save(tmp_path / "images/a.bmp")
    return Index.build(tmp_path / "images", tmp_path / "index")


def test_the_original_is_shown_within_the_side_even_after_being_touched(index):
    os.utime(index.source / "a.bmp", (1, 1))
    assert np.array_equal(shown(index), red_glyph())
    assert shown(index, side=32).shape == (32, 32, 3)


@pytest.mark.parametrize("fate", ["deleted", "changed", "no source", "linked out"])
def test_the_stored_ink_stands_in_for_an_original_that_cannot_be_trusted(index, fate, tmp_path):
    file = index.source / "a.bmp"
    file.rename(tmp_path / "outside.bmp")
    if fate == "changed":
        red_glyph("x").save(file)
    elif fate == "no source":
        shutil.rmtree(index.source)
    elif fate == "linked out":
        file.symlink_to(tmp_path / "outside.bmp")
    assert np.array_equal(shown(index), 255 - index.stored_ink(index.members()[0].id))


def test_an_added_image_never_shows_a_file_that_has_its_name(index):
    (name,) = index.add([red_glyph("x")])
    (index.source / name).parent.mkdir()
    red_glyph().save(index.source / name, "PNG")
    assert shown(index, next(m for m in index.members() if m.path == name)).ndim == 2


def test_the_shape_stands_in_for_damaged_ink(index):
    member = index.members()[0]
    (index.source / "a.bmp").unlink()
    with closing(sqlite3.connect(index.folder.catalogue)) as database, database:
        database.execute("UPDATE shapes SET checksum = checksum + 1")
    assert shown(index, member, side=80).shape == (80, 80, 3)


@pytest.mark.parametrize("change", [{"path": "../other.bmp"}, {"id": 2**70}])
def test_a_member_that_the_index_does_not_hold_is_refused(index, tmp_path, change):
    red_glyph("x").save(tmp_path / "other.bmp")
    with pytest.raises(InvalidInputError, match="no indexed image"):
        thumbnail(index, replace(index.members()[0], **change))


def test_an_id_that_a_new_index_gave_away_never_shows_its_new_image(index):
    (member,) = index.members()
    (index.source / "a.bmp").unlink()
    red_glyph("x").save(index.source / "other.bmp")
    source = index.source
    shutil.rmtree(index.directory)
    Index.build(source, index.directory)
    assert index.member(member.id).path == "other.bmp"
    thumbnails = Thumbnails(index, [member])
    assert (thumbnails.png(member), thumbnails.ink(member), thumbnails.shape(member)) == (
        None,
        None,
        None,
    )


def test_thumbnails_need_the_catalogue_once_and_survive_one_damaged_member(index):
    index.add([red_glyph("x"), red_glyph("o")])
    original, damaged, sound = members = [index.member(item) for item in (1, 2, 3)]
    with closing(sqlite3.connect(index.folder.catalogue)) as database, database:
        database.execute("UPDATE shapes SET checksum = checksum + 1 WHERE id = 2")
    expected, thumbnails = (
        [thumbnail(index, member) for member in members],
        Thumbnails(index, members),
    )
    assert thumbnails.ink(damaged) is None
    assert np.array_equal(thumbnails.ink(sound), index.stored_ink(sound.id))
    index.folder.catalogue.unlink()
    assert [thumbnails.png(member) for member in (original, damaged, sound)] == expected


def test_a_region_shows_only_its_part_of_the_page(tmp_path):
    page = Image.new("RGB", (128, 64))
    page.paste(red_glyph("b"), (0, 0))
    page.paste(red_glyph("x"), (64, 0))
    page.save(tmp_path / "page.png")
    labels = tmp_path / "labels.csv"
    labels.write_text("path,label,x,y,width,height\npage.png,b,0,0,64,64\npage.png,x,64,0,64,64\n")
    index = Index.build(tmp_path, tmp_path / "index", labels=labels, prototypes=False)
    for member in index.members():
        assert np.array_equal(shown(index, member), red_glyph(member.label))
