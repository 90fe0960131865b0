import csv
import io
import json
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from indexer import InvalidInputError
from indexer.errors import SourceError
from retrieval import Index
from retrieval.audit import audit
from retrieval.demo.glyphs import draw_glyph, write_collection
from retrieval.reports.audit import audit_report

MOVED = {"b/moved.png": "6", "4/moved.png": "k", "k/moved.png": "s"}


def save_copy(original, path, scale, quality=50):
    with Image.open(original) as image:
        size = [round(scale * side) for side in image.size]
        path.parent.mkdir(parents=True, exist_ok=True)
        image.resize(size, Image.Resampling.BICUBIC).save(path, quality=quality)


def build(folder, **options):
    return Index.build(
        folder, folder.with_name(f"{folder.name}-index"), prototypes=False, **options
    )


def groups_of(found):
    return {frozenset(image.path for image in group.images) for group in found.duplicates}


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    """An index with three wrong labels, three groups of copies and one stray."""
    folder = tmp_path_factory.mktemp("audit") / "images"
    write_collection(folder, per_class=15, names=list("b64ks2"))
    rng = np.random.default_rng(1)
    for path, name in MOVED.items():
        draw_glyph(name, rng).save(folder / path)
    save_copy(folder / "s/00.png", folder / "s/small.jpg", 0.6)
    save_copy(folder / "s/00.png", folder / "s/large.jpg", 2.2)
    shutil.copy(folder / "2/01.png", folder / "2/same.png")
    save_copy(folder / "b/moved.png", folder / "b/moved.jpg", 1.3)
    stray = Image.new("L", (64, 64), 255)
    for x, y in np.ndindex(3, 3):
        ImageDraw.Draw(stray).circle((12 + 20 * x, 12 + 20 * y), 5, fill=0)
    stray.save(folder / "stray.png")
    return build(folder)


@pytest.fixture(scope="module")
def other(flawed):
    """Two copies of indexed images, some new images and a bad file."""
    folder = flawed.source.with_name("other")
    write_collection(folder, per_class=4, names=list("b6k"), seed=5)
    save_copy(flawed.source / "k/03.png", folder / "leak.jpg", 0.8)
    shutil.copy(flawed.source / "2/01.png", folder / "same.png")
    (folder / "bad.png").write_text("no image")
    return folder


def test_wrong_labels_are_listed_with_the_true_one_even_when_a_copy_agrees(flawed):
    found = audit(flawed, only="labels")
    assert {w.path: w.suggested for w in found.wrong_labels} == MOVED | {"b/moved.jpg": "6"}
    assert all(w.classmate.label == w.label and w.ratio > 1 for w in found.wrong_labels)
    assert found.duplicates is found.outliers is found.shared is None


def test_slips_between_like_classes_are_listed(tmp_path):
    write_collection(tmp_path / "a", per_class=25, names=list("b64ks2xm"))
    slips = {f"b/slip{number}.png" for number in range(2)} | {"6/slip.png"}
    rng = np.random.default_rng(0)
    for path in sorted(slips):
        draw_glyph("6" if path[0] == "b" else "b", rng).save(tmp_path / "a" / path)
    assert {wrong.path for wrong in audit(build(tmp_path / "a")).wrong_labels} == slips


def test_a_sound_collection_has_no_findings(glyph_index):
    found = audit(glyph_index)
    assert (found.wrong_labels, found.duplicates, found.outliers) == ([], [], [])


def test_top_sets_the_length_of_the_ranked_lists(flawed):
    usual, two, ten = (audit(flawed, top=top) for top in (None, 2, 10))
    assert two.wrong_labels == usual.wrong_labels[:2]
    scores = [odd.score for odd in ten.outliers]
    assert len(scores) == 10
    assert scores == sorted(scores, reverse=True)


def test_the_stray_is_the_first_outlier(flawed):
    assert audit(flawed, only="outliers").outliers[0].path == "stray.png"


def test_copies_are_grouped_with_the_largest_first(flawed):
    found = audit(flawed, only="duplicates")
    assert [[image.path for image in group.images] for group in found.duplicates] == [
        ["s/large.jpg", "s/00.png", "s/small.jpg"],
        ["2/01.png", "2/same.png"],
        ["b/moved.jpg", "b/moved.png"],
    ]
    assert [group.images[1].distance == 0 for group in found.duplicates] == [False, True, False]


def test_copies_are_found_where_every_image_has_some_and_one_has_many(tmp_path):
    expected = set()
    for number, path in enumerate(write_collection(tmp_path / "a", per_class=5, names=list("4k8"))):
        scales = np.linspace(0.7, 2, 60 if number == 0 else 2)
        copies = [path.with_name(f"{path.stem}-{scale:.2f}.jpg") for scale in scales]
        for scale, copy in zip(scales, copies, strict=True):
            save_copy(path, copy, scale)
        expected.add(frozenset(f"{p.parent.name}/{p.name}" for p in [path, *copies]))
    index = build(tmp_path / "a")
    found = audit(index)
    assert groups_of(found) == expected
    assert found.wrong_labels == []
    save_copy(tmp_path / "a/4/00.png", tmp_path / "b/query.jpg", 1.1)
    assert len(audit(index, against=tmp_path / "b", only="shared").shared) == 61


def test_tiny_simple_glyphs_are_not_taken_for_copies(tmp_path):
    rng = np.random.default_rng(0)
    images = [draw_glyph("o", rng, size=10) for _ in range(150)]
    for length in range(60, 90, 5):
        images.append(ImageOps.expand(Image.new("L", (3, length), 0), 20, 255))
    assert audit(Index.from_images(images, tmp_path / "index")).duplicates == []


@pytest.mark.parametrize(("invariance", "size"), [("none", 0), ("mirror", 2), ("both", 3)])
def test_if_asked_a_copy_may_differ_by_what_the_index_ignores(invariance, size, tmp_path):
    rng = np.random.default_rng(0)
    images = [draw_glyph(name, rng, size=128) for name in "k4k4k4k4"]
    turned = images[0].rotate(65, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    images += [ImageOps.mirror(images[0]), turned]
    index = Index.from_images(images, tmp_path / "index", invariance=invariance)
    assert audit(index, only="duplicates").duplicates == []
    found = audit(index, only="duplicates", turned=True)
    assert [len(group.images) for group in found.duplicates] == [size] * bool(size)


@pytest.mark.parametrize("labels", [[None], ["a"], ["a", "b"], ["a", None, "a"], ["a", "a", "b"]])
def test_tiny_and_unlabelled_collections_have_nothing_to_report(labels, tmp_path):
    rng = np.random.default_rng(0)
    images = [draw_glyph("k" if label == "a" else "o", rng) for label in labels]
    index = Index.from_images(images, tmp_path / "index", labels=labels)
    found = audit(index, top=5)
    assert list(found.rows()) == []
    assert "No image has a copy" in audit_report(index, found).html


def test_copies_under_two_labels_are_marked_until_one_is_removed(tmp_path):
    image = draw_glyph("k", np.random.default_rng(0))
    index = Index.from_images([image, image.resize((90, 90))], tmp_path / "i", labels=["a", "b"])
    (group,) = audit(index).duplicates
    assert group.labels_differ
    index.remove(group.images[0].path)
    assert audit(index).duplicates == []


def test_shared_images_are_paired_with_each_indexed_copy(flawed, other):
    found = audit(flawed, against=other, only="shared")
    assert [(pair.path, pair.copy.path) for pair in found.shared] == [
        ("leak.jpg", "k/03.png"),
        ("same.png", "2/01.png"),
        ("same.png", "2/same.png"),
    ]
    assert (found.compared, found.shared_images) == (14, 2)
    assert [skip.path for skip in found.skipped] == ["bad.png"]


def test_bad_options_are_named(flawed, other, tmp_path):
    bad = [{"top": 0}, {"only": "typos"}, {"only": "shared"}, {"only": "labels", "against": other}]
    for options in bad:
        with pytest.raises(InvalidInputError):
            audit(flawed, **options)
    with pytest.raises(SourceError):
        audit(flawed, against=tmp_path)


def test_the_command_gives_the_same_findings_in_every_format(shapemover, flawed, other, tmp_path):
    command = "audit", "--index", flawed.folder.path, "--against", other
    table = shapemover(*command, "--html", "audit.html")
    assert "bad.png" in table.stderr
    found = json.loads(shapemover(*command, "--format", "json").stdout)
    rows = list(csv.DictReader(io.StringIO(shapemover(*command, "--format", "csv").stdout)))
    copies = [image for group in found["duplicates"] for image in group["images"]]
    listed = [*found["wrong_labels"], *copies, *found["outliers"], *found["shared"]]
    assert [row["path"] for row in rows] == [each["path"] for each in listed]
    assert {row["finding"] for row in rows} == {"wrong_label", "duplicate", "outlier", "shared"}
    page = (tmp_path / "audit.html").read_text("utf-8")
    assert all(row["path"] in table.stdout and row["path"] in page for row in rows)


def test_markup_in_names_stays_text_on_a_page_that_needs_no_original(flawed, other, tmp_path):
    markup = '<script a="b">&amp;'
    folder = shutil.copytree(flawed.source, tmp_path / f"in{markup}")
    against = shutil.copytree(other, tmp_path / f"out{markup}")
    for name in "6bk":
        (folder / name).rename(folder / f"{name}{markup}")
    index = build(folder)
    found = audit(index, against=against)
    shutil.rmtree(folder)
    shutil.rmtree(against)
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(audit_report(index, found).html)
    assert not [tag for tag, attributes in tags if tag == "script" or "a" in attributes]
    assert {f"6{markup}", f"b{markup}", f"out{markup}", "no picture"} <= set(texts)
    assert all(each["src"].startswith("data:image/png") for tag, each in tags if tag == "img")


def arrow(*, mark=None, frame=False, turn=0, colour="black", scale=1):
    image = Image.new("RGB", (128, 128), "white")
    pen = ImageDraw.Draw(image)
    corners = np.array([(20, 50), (65, 50), (65, 30), (108, 64), (65, 98), (65, 78), (20, 78)])
    pen.polygon((64 + scale * (corners - 64)).ravel().tolist(), colour)
    if mark:
        pen.circle(mark, 1.5, "white" if mark[1] == 64 else colour)
    if frame:
        pen.rectangle((3, 3, 124, 124), outline=colour, width=2)
    return image.rotate(turn)


@pytest.mark.parametrize("preset", ["handwriting", "silhouette", "artwork"])
def test_drawings_that_differ_a_little_are_not_copies(preset, tmp_path):
    drawings = {
        "plain": arrow(),
        "speck": arrow(mark=(100, 20)),
        "hole": arrow(mark=(50, 64)),
        "framed": arrow(frame=True),
        "turned": arrow(turn=90),
        "smaller": arrow(scale=0.8),
    } | ({"grey": arrow(colour="#555")} if preset == "artwork" else {})
    (folder := tmp_path / "a").mkdir()
    for name, image in drawings.items():
        image.save(folder / f"{name}.png")
    save_copy(folder / "plain.png", folder / "plain.jpg", 1.5, quality=80)
    index = build(folder, preset=preset, split="none")
    assert groups_of(audit(index, only="duplicates")) == {frozenset({"plain.png", "plain.jpg"})}
    save_copy(folder / "speck.png", tmp_path / "b/speck.png", 1)
    shared = audit(index, against=tmp_path / "b", only="shared").shared
    assert [pair.copy.path for pair in shared] == ["speck.png"]


def test_a_missing_original_is_owned_up_to_and_joins_no_two_drawings(tmp_path):
    (folder := tmp_path / "a").mkdir()
    for name, image in {"1": arrow(), "2": arrow(frame=True), "3": arrow(mark=(100, 20))}.items():
        image.save(folder / f"{name}.png")
    index = build(folder, preset="silhouette", split="none", frames="drop")
    assert audit(index, only="duplicates").duplicates == []
    (folder / "1.png").unlink()
    (group,) = audit(index, only="duplicates").duplicates
    assert len(group.images) == 2
    assert not group.confirmed and "Only their stored ink" in group.advice
