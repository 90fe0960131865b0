"""Each annotation format gives the regions that were drawn, or is refused by name."""

import csv
import io
import json
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from indexer.errors import LabelFileError
from indexer.region import WHOLE, Region
from indexer.sources.annotations import files
from indexer.sources.entry import meta_of

BOX = (40, 20, 80, 60)
TRIANGLE = ((40, 20), (120, 20), (40, 80))
CORNERS = "40,20 120,20 120,80 40,80"
PER_CENT = {"x": 10, "y": 10, "width": 20, "height": 30}
STUDIO = PER_CENT | {"rectanglelabels": ["é"], "original_width": 400, "original_height": 200}
VIA_BOX = {"name": "rect", "x": 40, "y": 20, "width": 80, "height": 60}


def coco(*annotations, **image):
    return {
        "images": [{"id": 1, "file_name": "page.png", **image}],
        "categories": [{"id": 0, "name": "é", "supercategory": "vowel"}],
        "annotations": [{"image_id": "1", "category_id": 0, **a} for a in annotations],
    }


def labelme(*shapes, path="..\\old\\page.png"):
    shapes = [{"label": "é", "shape_type": s[0], "points": s[1], **dict(s[2:])} for s in shapes]
    return {"imagePath": path, "imageWidth": 400, "imageHeight": 200, "shapes": shapes}


def part(tag, text, inner="", points=CORNERS):
    said = f"<TextEquiv><Unicode>{text}</Unicode></TextEquiv>" * bool(text)
    return f'<{tag}><Coords points="{points}"/>{inner}{said}</{tag}>'


def page_xml(inner, name="OCR-D-IMG/page.tif"):
    size = 'imageWidth="400" imageHeight="200"'
    return f'<PcGts xmlns="urn:any"><Page imageFilename="{name}" {size}>{inner}</Page></PcGts>'


def alto(unit="pixel", scale=1, inner="", numbers=(1,), size=True):
    box = 'HPOS="{}" VPOS="{}" WIDTH="{}" HEIGHT="{}"'.format(*(n * scale for n in BOX))
    size = f'WIDTH="{400 * scale}" HEIGHT="{200 * scale}"' * size
    line = f'<TextLine><String CONTENT="é" {box}>{inner}</String></TextLine>'
    pages = "".join(f'<Page PHYSICAL_IMG_NR="{n}" {size}>{line}</Page>' for n in numbers)
    unit = f"<Description><MeasurementUnit>{unit}</MeasurementUnit></Description>" * bool(unit)
    return f"<alto>{unit}<Layout>{pages}</Layout></alto>"


def table(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(
        [c if isinstance(c, str) else json.dumps(c) for c in r] for r in rows
    )
    return text.getvalue()


def found(read):
    return [(entry.label, entry.region.box) for entry in read.entries]


OLD_POINTS = "".join(
    f'<Point x="{p.split(",")[0]}" y="{p.split(",")[1]}"/>' for p in CORNERS.split()
)
READINGS = "".join(
    f'<TextEquiv index="{n}"><Unicode>{t}</Unicode></TextEquiv>' for n, t in ((2, "c"), (1, "é"))
)
VIA_HEADER = ["filename", "region_shape_attributes", "region_attributes"]
SAME_BOX = {
    "coco": coco({"bbox": BOX}),
    "coco polygon": coco({"segmentation": [[40, 20, 120, 20, 120, 80, 40, 80]]}),
    "labelme": labelme(("rectangle", [[120, 80], [40, 20]])),
    "page": page_xml(part("Word", "e\u0301")),
    "page 2010": page_xml(f"<Word><Coords>{OLD_POINTS}</Coords>{READINGS}</Word>"),
    "page prefixed": page_xml(part("Word", "é")).replace("<", "<pc:").replace("<pc:/", "</pc:"),
    "page utf-16": page_xml(part("Word", "é")).encode("utf-16"),
    "alto": alto(),
    "alto latin-1": ('<?xml version="1.0" encoding="ISO-8859-1"?>' + alto()).encode("latin-1"),
    "alto mm10": alto("mm10", 254 / 300),
    "alto default unit": alto("", 254 / 300),
    "alto inch1200": alto("inch1200", 4, numbers=[17]),
    "box": "é 40 120 120 180 0\r\n  120 120 130 180 0\r\n\t 130 120 131 180 0\r\n",
    "box without pages": "é 40 120 120 180\n",
    "wordstr": "WordStr 40 120 120 180 0 #é\n\t 121 120 125 180 0\n",
    "voc": "<annotation><filename>page.png</filename><object><name>é</name><bndbox><xmin>41</xmin>"
    "<ymin>21</ymin><xmax>120</xmax><ymax>80</ymax></bndbox></object></annotation>",
    "cvat": '<annotations><image name="page.png">'
    '<box label="é" xtl="40" ytl="20" xbr="120" ybr="80"/></image></annotations>',
    "studio": [
        {
            "data": {"image": "/data/upload/3/0a1b2c3d-page.png"},
            "annotations": [{"result": [{"id": "a", "value": STUDIO}]}],
        }
    ],
    "studio min": [{"image": "https://x.invalid/a/page.png?k=1", "label": [STUDIO]}],
    "studio csv": table(
        ["Title"], ["image", "label"], ["/data/local-files/?d=a/page.png", [STUDIO]]
    ),
    "via": {
        "page.png9": {
            "filename": "page.png",
            "regions": [{"shape_attributes": VIA_BOX, "region_attributes": {"sign": {"é": True}}}],
        }
    },
    "via csv": table(VIA_HEADER, ["page.png", VIA_BOX, {"label": "é", "note": "x"}]),
    "makesense": "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,"
    "image_height\né,80,40,160,120,page.png,800,400\n",
    "two widths": "path,width,height,box_x,box_y,box_w,box_h,label\npage.png,400,200,40,20,80,60,é",
    "per cent": "path,x (%),y (%),w (%),h (%),label\npage.png,10,10,20,30,é\n",
    "per cent cells": "path,x,y,w,h,label\npage.png,10%,10%,20%,30%,é\n",
    "fractions": "path,xmin,ymin,xmax,ymax,label\npage.png,0.1,0.1,0.3,0.4,é\n",
    "centres": "path,x_center,y_center,w,h,label\npage.png,0.2,0.25,0.2,0.3,é\n",
}


@pytest.mark.parametrize("form", SAME_BOX)
def test_every_format_is_known_by_its_content_and_gives_the_same_region(annotated, form):
    read = annotated({"page.dat": SAME_BOX[form]})
    assert [entry[:3] for entry in read.entries] == [("page.png", Region(box=BOX), "é")]
    assert read.problems == []


@pytest.mark.parametrize(
    "content",
    [
        coco({"bbox": BOX, "segmentation": [[40, 20, 120, 20, 40, 80]]}),
        labelme(("polygon", TRIANGLE)),
        page_xml(part("Word", "é", points="40,20 120,20 40,80")),
        alto("inch1200", 4, '<Shape><Polygon POINTS="160 80 480 80 160 320"/></Shape>'),
    ],
)
def test_a_polygon_is_kept(annotated, content):
    assert annotated({"page.dat": content}).entries[0].region == Region(None, BOX, TRIANGLE)


def filled(polygon):
    image = Image.new("1", (400, 200))
    ImageDraw.Draw(image).polygon(polygon, fill=1)
    return np.array(image)


def test_the_parts_of_one_object_are_one_region(annotated):
    parts = [[x, 10, x + 20, 10, x + 20, 30, x, 30] for x in (10, 20, 100, 200)]
    apart, overlapping = annotated(
        {"a.json": coco({"segmentation": parts[1:]}, {"segmentation": parts})}
    ).entries
    assert (apart.region.box, overlapping.region.box) == ((20, 10, 200, 20), (10, 10, 210, 20))
    for entry in (apart, overlapping):
        row = filled(entry.region.polygon)[20]
        assert row[[25, 35, 110, 210]].all() and not row[[60, 150]].any()
    shapes = [("rectangle", [[x, 10], [x + 9, 30]], ("group_id", 1)) for x in (10, 50)]
    assert found(annotated({"a.json": labelme(*shapes)})) == [("é", (10, 10, 49, 20))]


def test_a_mask_of_run_lengths_gives_its_outline_and_a_crowd_is_marked(annotated):
    mask = np.zeros((200, 400), bool)
    mask[20:80, 40:44] = mask[70:80, 40:47] = True
    runs = [len(list(run)) for _, run in groupby(mask.T.ravel())]
    for counts in (runs, "dj7l1\\400000b1^N0000RlT2"):  # the second as pycocotools writes it
        crowd = {"iscrowd": 1, "segmentation": {"size": [200, 400], "counts": counts}}
        (entry,) = annotated({"a.json": coco(crowd)}).entries
        inside = filled(entry.region.polygon)
        assert entry.region.box == (40, 20, 7, 60) and inside[mask].all() and not inside[30, 46]
        assert meta_of(entry.meta)["iscrowd"] == "1"


def test_circles_and_turned_boxes_are_read_and_points_and_lines_reported(annotated):
    shapes = ("circle", [[100, 100], [130, 140]]), ("point", [[5, 5]]), ("line", TRIANGLE[:2])
    read = annotated({"a.json": labelme(*shapes)})
    assert found(read) == [("é", (50, 50, 100, 100))]
    assert filled(read.entries[0].region.polygon).sum() == pytest.approx(np.pi * 2500, rel=0.03)
    assert [problem[:24] for problem in read.problems] == [
        "a.json: shape 2: a 'poin",
        "a.json: shape 3: a 'line",
    ]
    turned = [{"image": "page.png", "label": [STUDIO | {"x": 50, "rotation": 90}]}]
    assert found(annotated({"a.json": turned})) == [("é", (140, 20, 60, 80))]


def test_an_outline_is_cut_to_the_image_and_bad_ones_are_reported(annotated):
    bad = [[500, 0, 9, 9], [0.1, 0.1, 0.5, 0.5], [1, 2, 0, 4], [1, 2, "x", 4], [1, 2, 3], None]
    over = {"segmentation": [[-20, 0, 20, 0, -20, 40]]}
    read = annotated({"a.json": coco(over, *({"bbox": box} for box in bad))})
    (entry,) = read.entries
    assert entry.region.box[:3] == (0, 0, 20)
    assert set(entry.region.polygon) == {(0, 0), (20, 0), (0, 20)}
    assert len(read.problems) == len(bad)


def test_words_come_before_glyphs_and_lines_unless_a_level_is_chosen(annotated):
    every = page_xml(part("TextLine", "a b", part("Word", "ab", part("Glyph", "a"))))
    for column, label in ((None, "ab"), ("glyphs", "a"), ("Line", "a b")):
        assert found(annotated({"page.xml": every}, column)) == [(label, BOX)]
    untranscribed = page_xml(part("TextLine", "a b", part("Word", "")))
    assert found(annotated({"page.xml": untranscribed})) == [("a b", BOX)]
    with pytest.raises(LabelFileError, match="word, glyph, line, region"):
        annotated({"page.xml": every}, "letter")


def test_an_attribute_can_be_the_label_or_the_group(annotated):
    file = {"a.json": coco({"bbox": BOX, "attributes": {"text": "007", "scribe": "A"}})}
    (entry,) = annotated(file, "text").entries
    assert (entry.label, entry.group, meta_of(entry.meta)["label"]) == ("007", "A", "é")
    assert annotated(file, "supercategory").entries[0].label == "vowel"
    with pytest.raises(LabelFileError, match="'text'"):
        annotated(file, "genus")


def test_symbols_that_share_the_box_of_their_line_are_one_label(annotated):
    lines = "".join(f"{symbol} 40 120 120 180 0\n" for symbol in '<1 "\t')
    assert found(annotated({"page.box": lines})) == [('<1 "', BOX)]


def test_pages_count_from_one_and_each_has_its_own_size(annotated, pages):
    first, second = Image.new("L", (400, 200)), Image.new("L", (800, 400))
    first.save(pages / "book.tif", save_all=True, append_images=[second])
    both = [Region(1, BOX), Region(2, (80, 40, 160, 120))]
    for content in (
        "a 40 120 120 180 0\nb 80 240 240 360 1\nc 1 1 9 9 2\n",
        alto("mm10", 2, numbers=[0, 1]),
        "path,page,x,y,w,h\nbook.tif,1,40,20,80,60\nbook.tif,2,80,40,160,120\n",
    ):
        assert [entry.region for entry in annotated({"book.dat": content}).entries] == both
    read = annotated({"page.box": "a 40 120 120 180 0\nb 1 1 9 9 1\n"})
    assert found(read) == [("a", BOX)] and "no page 2" in read.problems[0]


def test_a_resized_image_is_scaled_to_and_a_cropped_or_turned_one_refused(annotated, pages):
    read = annotated({"a.json": coco({"bbox": [80, 40, 160, 120]}, width=800, height=400)})
    assert found(read) == [("é", BOX)] and "scaled from 800x400" in read.problems[0]
    exif = Image.Exif()
    exif[0x0112] = 6
    for name in ("side.jpg", "side.tif"):
        Image.new("L", (400, 200)).save(pages / name, exif=exif)
        upright = coco({"bbox": BOX}, file_name=name, width=200, height=400)
        assert found(annotated({"a.json": upright})) == [("é", BOX)]
        with pytest.raises(LabelFileError, match="annotated at 400x200 and is 200x400"):
            annotated({"a.json": coco({"bbox": BOX}, file_name=name, width=400, height=200)})


def test_a_folder_gives_each_page_one_format_and_all_one_level(annotated, pages):
    Image.new("L", (400, 200)).save(pages / "other.png")
    read = annotated(
        {
            "alto/page.xml": alto(scale=2),
            "mets.xml": "<mets:mets/>",
            "page/other.xml": page_xml(part("TextLine", "a b"), "other.png"),
            "page/page.xml": page_xml(part("Word", "word")),
            ".hidden.xml": "",
        }
    )
    assert found(read) == [("word", BOX)]
    for cause in ("METS", "taken from PAGE XML", "lines where others have words"):
        assert any(cause in problem for problem in read.problems)


def test_the_annotations_of_a_namesake_elsewhere_label_nothing(annotated, tmp_path):
    (tmp_path / "notes").mkdir()
    Image.new("L", (400, 200), 9).save(tmp_path / "notes/page.png")
    with pytest.raises(LabelFileError, match="not in the source"):
        annotated({"page.json": labelme(("polygon", TRIANGLE), path="page.png")})
    with pytest.raises(LabelFileError, match="no image matches"):
        annotated({"page.json": coco({"bbox": BOX}, file_name="train/page.png")})


def test_flags_and_choices_label_the_whole_image(annotated):
    choice = "annotation_id,annotator,choice,id,image,lead_time\n1,1,cat,1,page.png,2.5\n"
    for content in (labelme() | {"flags": {"cat": True, "dog": False}}, choice):
        assert annotated({"a.dat": content}).entries[0][1:3] == (WHOLE, "cat")


def test_per_cent_beside_an_original_size_survives_a_row_of_totals(annotated):
    text = "image,x,y,width,height,label,original_width,original_height\n"
    text += "page.png,10,10,20,30.5,a,400,200\nTotal,110,110,220,330,,,\n"
    assert found(annotated({"a.csv": text})) == [("a", (40, 20, 80, 61))]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("0 0.5 0.5 0.25 0.25\n", "YOLO.*export COCO"),
        ('<!DOCTYPE html><html><meta name="ocr-system"><br></html>', "hOCR.*export ALTO"),
        ('{"a": 1}\n{"a": 2}\n', "JSON Lines"),
        ([{"image_id": 1, "bbox": BOX, "score": 1}], "COCO results"),
        (coco({"segments_info": []}), "panoptic"),
        ("<annotations><version>1.1</version><track/></annotations>", "CVAT for video"),
        ("a,1,2,3,4,page.png,400,200\n", "makesense"),
        ({"page.png": "a"}, "no known annotation format"),
        ({"images": [{}], "annotations": []}, "COCO file.*'id' is missing"),
        (alto("mm10", size=False), "no WIDTH and HEIGHT"),
        ("a 900 1 950 50 0\nb 960 1 990 50 0\nc 1 1 9 9 0\n", "2 of its 3 annotations lie outside"),
        ("path,x,y,w,h\npage.png,10.5,10,20,30\n", "could be per cent"),
        ("path,x,y,w,h\npage.png,0.5,0.5,0.2,0.3\n", "could be per cent or fractions"),
        ("path,x (mm),y (mm),w (mm),h (mm)\npage.png,10,10,20,30\n", "must all be in pixels"),
        (table(["path", "label"], ["page.png", {"a": 1}]), "cell of JSON"),
        (table(["path", "label", "bbox"], ["page.png", "a", BOX]), "'bbox' holds regions"),
        ("path,label,startx,starty,endx,endy\npage.png,a,1,2,3,4\n", "seem to hold boxes"),
        ("path,label,li,ob,br,hö\npage.png,a,1,2,3,4\npage.png,b,5,6,3,4\n", "seem to hold boxes"),
    ],
)
def test_what_cannot_be_read_right_is_refused_with_its_name(annotated, content, cause):
    with pytest.raises(LabelFileError, match=cause):
        annotated({"page.txt": content})


def test_measurements_do_not_pass_for_boxes(annotated):
    text = "path,label,month,day,length,width,width_mm,height,dpi_x,dpi_y\npage.png,a" + ",2" * 8
    assert found(annotated({"a.csv": text})) == [("a", None)]


def test_a_folder_of_an_unread_format_is_refused_with_its_name(annotated):
    with pytest.raises(LabelFileError, match="YOLO"):
        annotated({"classes.txt": "a\n", "page.txt": "0 0.5 0.5 0.25 0.25\n"})


@pytest.mark.parametrize("name", ["page.json", "page.xml"])
@pytest.mark.parametrize("folder", [False, True])
def test_a_file_that_is_cut_anywhere_is_an_error(annotated, name, folder):
    text = json.dumps(SAME_BOX["coco"]) if name.endswith("json") else alto()
    whole = {"page.box": SAME_BOX["box"]} if folder else {}
    for end in (*range(12), *range(12, len(text), 9)):
        with pytest.raises(LabelFileError):
            annotated(whole | {name: text[:end]})


@pytest.mark.parametrize(
    "doctype", ['[<!ENTITY a "b">]', '[<!ENTITY a SYSTEM "{}">]', 'SYSTEM "{}"']
)
def test_entities_are_neither_expanded_nor_fetched(annotated, tmp_path, doctype):
    (tmp_path / "own.txt").write_text("b")
    start = f"<!DOCTYPE PcGts {doctype.format((tmp_path / 'own.txt').as_uri())}>"
    with pytest.raises(LabelFileError, match="DTD"):
        annotated({"page.xml": start + page_xml(part("Word", "&a;"))})


def test_brackets_in_text_are_not_nesting(annotated):
    note = {"bbox": BOX, "note": '\\"[' * 500 + "\\", "other": "[{" * 500}
    assert found(annotated({"a.json": coco(note)})) == [("é", BOX)]


@pytest.mark.parametrize("limit", ["MAX_FOLDER_FILES", "MAX_FOLDER_BYTES", "MAX_FOLDER_DEPTH"])
def test_a_folder_past_a_limit_is_refused(annotated, monkeypatch, limit):
    monkeypatch.setattr(files, limit, 1)
    with pytest.raises(LabelFileError, match="more than"):
        annotated({"a/b/page.xml": alto(), "page.xml": alto()})


CAPPED = """
import resource, sys
from pathlib import Path
from indexer.errors import LabelFileError
from indexer.sources.label_paths import ImageFinder
from indexer.sources.labels import read_labels
import indexer.sources.annotations.reader
used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (300 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
for file in map(Path, sys.argv[1:]):
    try:
        read_labels(file, ImageFinder(["page.png"], file.parent, file.parent))
    except LabelFileError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_files_past_a_limit_are_refused_within_caps_on_memory_and_time(tmp_path):
    cases = {
        "deep.json": ("[" * 1_000_000, "nested more than 100"),
        "deep.xml": ("<alto>" * 1_000_000, "nested more than 100"),
        "wide.json": ("[" + "[]," * files.MAX_NODES + "0]", "10,000,000 arrays"),
        "wide.xml": ("<alto>" + "<a/>" * files.MAX_NODES, "10,000,000 elements"),
        "large.json": ('{"', "larger than 512 MiB"),
        "large.xml": ("<alto>", "larger than 128 MiB"),
        "large.csv": ("path", "larger than 512 MiB"),
    }
    for name, (text, _) in cases.items():
        with (tmp_path / name).open("w") as file:
            file.write(text)
            if name.startswith("large"):
                file.truncate(1 << 30)
    command = [sys.executable, "-c", CAPPED, *(str(tmp_path / name) for name in cases)]
    root = Path(files.__file__).parents[3]
    lines = subprocess.check_output(command, cwd=root, text=True).splitlines()
    assert all(cause in line for (_, cause), line in zip(cases.values(), lines, strict=True))
