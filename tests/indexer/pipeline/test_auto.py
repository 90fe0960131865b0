import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from indexer.errors import InvalidInputError, SettingsError
from indexer.pipeline.auto.choice import MOST_VOTES, Sampled, choose
from indexer.pipeline.auto.kinds import Material
from indexer.reading.decode import decode
from retrieval import Index, pictures
from retrieval.demo.glyphs import draw_glyph
from retrieval.demo.page import draw_page


def letter(rng, size=64):
    return draw_glyph(str(rng.choice(list("bdpqxsk69"))), rng, size=size)


def dotted(rng):
    image = ImageOps.expand(letter(rng, 240), (20, 90, 20, 0), 255)
    for x in 60, 125, 190:
        ImageDraw.Draw(image).ellipse((x, 30, x + 30, 60), 0)
    return image


def solid(rng):
    angles = np.linspace(0, 2 * np.pi, 90)
    radii = 42 + sum(rng.uniform(2, 5) * np.cos(n * angles + rng.uniform(0, 6)) for n in (2, 3, 5))
    image = Image.new("L", (150, 120), 255)
    corners = np.c_[75 + radii * np.cos(angles), 60 + radii * np.sin(angles)]
    ImageDraw.Draw(image).polygon(corners.ravel().tolist(), 0)
    return image


def line_icon(rng):
    image, gap = Image.new("L", (96, 96), 255), int(rng.integers(12, 20))
    draw = ImageDraw.Draw(image)
    draw.ellipse((6, 6, 89, 89), outline=0, width=7)
    for x in 47.5 - gap, 47.5 + gap:
        draw.rectangle((x - 3.5, 30, x + 3.5, 60), 0)
    return image


def emoji(rng):
    image = Image.new("RGB", (96, 96), "white")
    draw = ImageDraw.Draw(image)
    draw.ellipse((2, 2, 93, 93), "orange")
    draw.regular_polygon((44, 50, 28), 3, int(rng.integers(90)), "navy")
    return image


def page(rng):
    return draw_page(rng, lines=4)[0].convert("L")


def word(rng):
    image, words = draw_page(rng, lines=1)
    x, y, width, height = max(words, key=lambda word: len(word[0]))[1]
    return image.convert("L").crop((x, y, x + width, y + height))


def tiled(draw, rng, rows, columns, step):
    image = Image.new("L", (columns * step + 40, rows * step + 40), 255)
    for row, column in np.ndindex(rows, columns):
        image.paste(draw(rng), (20 + column * step, 20 + row * step))
    return image


def sheet(rng):
    return tiled(solid, rng, 2, 3, 160)


def grid(rng):
    return tiled(letter, rng, 5, 6, 100)


def drawn(*counts):
    """Images from pairs of a function and a number."""
    rng = np.random.default_rng(0)
    return [draw(rng) for draw, number in counts for _ in range(number)]


def chosen(images, **given):
    return choose(given, (Sampled(decode(image)) for image in images))[0]


def saved(folder, images):
    folder.mkdir(exist_ok=True)
    for number, image in enumerate(images):
        image.save(folder / f"{number}.png", compress_level=1)
    return folder


def as_jpeg(image):
    image.save(file := io.BytesIO(), "JPEG", quality=70)
    return file.getvalue()


COPIES = {
    "plain": lambda image: image,
    "inverted": ImageOps.invert,
    "enlarged": lambda image: ImageOps.scale(image, 1.5),
    "jpeg": as_jpeg,
}


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize(
    ("draw", "number", "preset", "split"),
    [
        (letter, 5, "handwriting", "none"),
        (dotted, 2, "handwriting", "none"),
        (solid, 1, "silhouette", "none"),
        (line_icon, 2, "artwork", "none"),
        (emoji, 1, "artwork", "none"),
        (word, 2, "words", "none"),
        (page, 1, "words", "words"),
        (sheet, 1, "silhouette", "objects"),
        (grid, 1, "handwriting", "glyphs"),
    ],
)
def test_each_kind_gets_its_preset_and_split(draw, number, preset, split, copy):
    choice = chosen(map(COPIES[copy], drawn((draw, number))))
    assert (choice.preset, choice.split, choice.warning) == (preset, split, None)


def test_wide_letters_on_a_square_and_cells_of_dots_are_letters():
    wide, dots = Image.new("L", (105, 105), 255), Image.new("L", (105, 105), 255)
    zigzag = [(12 + 10 * step, 30 + 45 * (step % 2)) for step in range(9)]
    ImageDraw.Draw(wide).line(zigzag, 0, 3)
    for centre in ((35, 25), (35, 70)):
        ImageDraw.Draw(dots).circle(centre, 9, 0)
    assert [chosen([one] * 8).preset for one in (wide, dots)] == ["handwriting"] * 2
    assert chosen([wide.crop((8, 26, 98, 80))] * 8).preset == "words"


def test_a_page_or_sheet_on_a_dark_table_is_still_split():
    on_table = [ImageOps.expand(image, 70, 40) for image in drawn((page, 1), (sheet, 1))]
    assert [chosen([image]).split for image in on_table] == ["words", "objects"]


def test_an_svg_file_is_artwork_whatever_it_shows():
    svg = b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><path d="M1 1h7L3 8z"/></svg>'
    assert chosen([svg]).preset == "artwork"


@pytest.mark.parametrize(
    ("draw", "given", "expected"),
    [
        (page, {"preset": "words"}, ("words", "words")),
        (word, {"preset": "words"}, ("words", "none")),
        (sheet, {"preset": "silhouette"}, ("silhouette", "objects")),
        (sheet, {"preset": "artwork"}, ("artwork", "none")),
        (solid, {"preset": "handwriting"}, ("handwriting", "none")),
        (sheet, {"split": "none"}, ("silhouette", "none")),
        (emoji, {"invariance": "both"}, ("handwriting", "none")),
    ],
)
def test_only_what_is_not_given_is_chosen(draw, given, expected):
    choice = chosen(drawn((draw, 1)), **given)
    assert (choice.preset, choice.split) == expected


def test_a_region_is_never_split():
    choice, _ = choose({}, iter([Sampled(decode(drawn((sheet, 1))[0]), is_region=True)]))
    assert choice.split == "none"


def test_a_sheet_beside_single_specimens_is_split():
    choice = chosen(drawn((solid, 12), (sheet, 1)))
    assert (choice.split, choice.warning) == ("objects", None)


def test_a_mixed_folder_goes_by_its_commonest_kind_and_names_the_others():
    choice = chosen(drawn((solid, 7), (emoji, 3)))
    assert choice.preset == "silhouette"
    assert "70% solid shapes, 30% icons or logos" in choice.warning


def test_pages_that_would_each_be_one_shape_are_reported():
    assert "pages of writing as one shape each" in chosen(drawn((letter, 19), (page, 1))).warning
    assert "--split words" in chosen(drawn((page, 1)), split="none").warning


def test_the_sample_is_bounded_and_handed_back_whole():
    one = Sampled(decode(drawn((letter, 1))[0]))
    source = iter([one] * 100)
    _, sample = choose({}, source)
    assert source.__length_hint__() == 100 - MOST_VOTES
    assert len(list(sample)) == 100


def test_pictures_that_seem_blank_stay_in_the_sample():
    blank = Sampled(decode(Image.new("L", (40, 40), 255)))
    choice, sample = choose({}, iter([blank] * 3))
    assert (choice, len(list(sample))) == (None, 3)


def test_small_glyphs_are_judged_without_slow_libraries(glyph_folder):
    script = f"""
import pathlib, sys
from indexer.pipeline.auto.choice import Sampled, choose
from indexer.reading.decode import decode
files = pathlib.Path({str(glyph_folder)!r}).glob("*/*")
assert choose({{}}, (Sampled(decode(file)) for file in files))[0].preset == "handwriting"
assert not {{"cv2", "scipy.ndimage"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_choice_is_stored_and_made_again_only_on_request(tmp_path):
    source, directory = saved(tmp_path / "images", drawn((solid, 3))), tmp_path / "index"

    def built(**options):
        report = Index.build(source, directory, **options).report
        return report.settings.preset, report.choice and report.choice.kind

    assert built() == ("silhouette", Material.SOLIDS)
    saved(source, drawn((letter, 3)))
    assert built(preset="auto", split="auto") == ("silhouette", None)
    assert built(rebuild=True) == ("silhouette", None)
    assert built(rebuild=True, split="auto")[0] == "silhouette"
    with pytest.raises(SettingsError, match="--rebuild"):
        built(preset="handwriting")
    assert built(rebuild=True, preset="auto") == ("handwriting", Material.LETTERS)


def test_a_bad_name_is_refused_before_an_index_is_made(tmp_path, glyph_folder):
    with pytest.raises(InvalidInputError, match="preset"):
        Index.build(glyph_folder, tmp_path / "index", preset="automatic")
    assert not (tmp_path / "index").exists()


def test_images_in_memory_and_inspection_choose_as_a_build_does(tmp_path):
    images = drawn((sheet, 1))
    assert len(Index.from_images(images, tmp_path / "split")) == 6
    assert len(Index.from_images(images, tmp_path / "whole", split="none")) == 1
    assert pictures.inspect(images).inspector.settings.split == "objects"


def test_the_command_says_what_it_chose_and_how_to_override_it(tmp_path, shapemover):
    saved(tmp_path / "images", drawn((letter, 6), (emoji, 2)))
    chose, mixed = shapemover("index", "images", "--preset", "auto").stderr.splitlines()[-2:]
    assert chose.startswith("preset handwriting")
    assert "--rebuild --preset" in chose
    assert "25% icons or logos" in mixed
