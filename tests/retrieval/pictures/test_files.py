import pytest
from PIL import Image, PngImagePlugin

from indexer.errors import InvalidInputError
from retrieval.pictures.prototypes import overview


def with_long_notes(path):
    """A sound PNG whose header Pillow refuses to read."""
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Comment", "x" * 2 * PngImagePlugin.MAX_TEXT_CHUNK, zip=True)
    Image.new("L", (9, 9)).save(path, pnginfo=notes)


def as_svg(path):
    path.write_text('<svg xmlns="http://www.w3.org/2000/svg"><circle r="4"/></svg>')


@pytest.mark.parametrize(("name", "make"), [("a.png", with_long_notes), ("a.svg", as_svg)])
def test_an_image_that_cannot_be_read_is_not_replaced(glyph_index, tmp_path, name, make):
    path = tmp_path / name
    make(path)
    before = path.read_bytes()
    with pytest.raises(InvalidInputError, match="did not draw"):
        overview(glyph_index.prototypes()).save(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["a.png", "a.svg"])
def test_an_empty_file_and_an_earlier_picture_are_replaced(glyph_index, tmp_path, name):
    path, prototypes = tmp_path / name, glyph_index.prototypes()
    path.touch()
    earlier = overview(prototypes[:1]).save(path).read_bytes()
    assert b"" != earlier != overview(prototypes).save(path).read_bytes()
