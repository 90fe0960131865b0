import sys

import pytest

from indexer.errors import InvalidInputError, LabelFileError
from indexer.region import WHOLE, Region
from indexer.sources.entry import Entry, meta_of
from indexer.sources.folder_labels import folder_label
from indexer.sources.label_paths import ImageFinder
from indexer.sources.labels import read_labels

PATHS = ["a/one.png", "a/two.png", "b/two.png", "b/caf\u00e9 1.JPG", "top.png"]
REGIONS = "path,label,x,y,width,height\n"


@pytest.fixture
def read(tmp_path):
    source = tmp_path / "2020" / "scans"
    source.mkdir(parents=True)

    def read(text, paths=PATHS, file="labels.csv", column=None):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_bytes(text.replace("{source}", str(source)).encode())
        return read_labels(
            tmp_path / file, ImageFinder(paths, source, (tmp_path / file).parent), column=column
        )

    return read


def labels(table):
    return {entry.path: entry.label for entry in table.entries}


def lines(table):
    return [int(problem.split(":")[0].removeprefix("line ")) for problem in table.problems]


def test_a_folder_label_is_the_holding_folder_or_the_one_at_a_level():
    assert [folder_label("a/b/1.png", level) for level in (None, 1, 2, 3)] == ["b", "a", "b", None]
    assert folder_label("1.png", None) is None
    assert folder_label("e\u0301/1.png", None) == "\u00e9"
    with pytest.raises(InvalidInputError):
        folder_label("a/1.png", 0)


@pytest.mark.skipif(sys.platform == "win32", reason="names are never bytes there")
def test_an_undecodable_folder_gives_a_printable_label():
    assert folder_label("caf\udce9/1.png", None) == "caf\\xe9"


@pytest.mark.parametrize(
    "text",
    [
        "path,label\na/one.png,007\ntop.png,NA",
        "\ufeffFile name;Class\r\na\\one.png;007\r\ntop.png;NA\r\n",
        "a/one.png\t007\ntop.png\tNA\n",
        "007|a/one.png\rNA|top.png\r",
        "a/one.png   007\ntop.png NA\n",
        "Labels, box 4\n,\n LABEL,Image \n,\n007, ./a/one.png\n,\nNA, ./top.png\n,\n",
        'sep=;\n"path";"label";;\n"a/one.png";"007";;\n"top.png";"NA";;\n',
        "Datei;Klasse\na/one.png;007\ntop.png;NA\n",
        "Bild;Klasse\n# first batch\na/one.png;007\ntop.png;NA\n",
        "file,sign\na/one.png,007\nfile,sign\ntop.png,NA\n",
        ',class_id,image_path,class,notes\n0,1,a/one.png,007,"x,\ny"\n1,2,top.png,NA,\n',
        "filename,width,height,label\na/one.png,9,9,007\ntop.png,9,9,NA\n",
        "id,name\none,007\ntop,NA\n",
        "one,007\ntop,NA\n",
        "```csv\npath,label\n\u200ea/one.png,007\u00a0\ntop.png,NA\0\n```\n",
    ],
)
def test_every_form_of_a_table_gives_the_same_labels(read, text):
    table = read(text)
    assert [entry[:4] for entry in table.entries] == [
        ("a/one.png", WHOLE, "007", None),
        ("top.png", WHOLE, "NA", None),
    ]
    assert table.problems == []


@pytest.mark.parametrize(
    "label", ["7.0", "=1+1", "<b>é</b>", "نامه", "a, b;c", '"', "#", "label", "path", "two", "None"]
)
@pytest.mark.parametrize("header", ["", "label,path\n"])
def test_labels_stay_text(read, header, label):
    quoted = label.replace('"', '""')
    table = read(f'{header}"{quoted}",a/one.png\nz,top.png\n')
    assert labels(table) == {"a/one.png": label, "top.png": "z"}


def test_labels_that_look_alike_are_one(read):
    table = read('a/one.png,e\u0301\u00a0b\na/two.png,\u00e9 b\ntop.png,"\u00e9\nb"\n')
    assert list(labels(table).values()) == ["\u00e9 b"] * 3


@pytest.mark.parametrize(
    "name",
    [
        "b/cafe\u0301 1.JPG",
        "B/CAF\u00c9 1.jpg",
        "caf\u00e9 1.JPG",
        "caf\u00e9 1",
        "b/caf\u00e9 1",
        ".\\b\\caf\u00e9 1.JPG",
        "{source}/b/caf\u00e9 1.JPG",
        "scans/b/caf\u00e9 1.JPG",
        "2020/scans/b/caf\u00e9 1.jpg",
        "C:\\Users\\me\\Scans\\b\\caf\u00e9 1.JPG",
    ],
)
def test_an_image_is_found_under_other_spellings(read, name):
    table = read(f"path,label\n{name},x\ntop.png,y\n")
    assert labels(table) == {"b/caf\u00e9 1.JPG": "x", "top.png": "y"}
    assert table.problems == []


def test_paths_may_be_relative_to_the_label_file(read):
    table = read("two.png,x\n../a/two.png,y\n", file="2020/scans/b/labels.csv")
    assert labels(table) == {"b/two.png": "x", "a/two.png": "y"}


def test_the_stricter_spelling_wins(read):
    table = read("A.png,upper\na,lower\nA.PNG,either\n", ["x/A.png", "x/a.png"])
    assert labels(table) == {"x/A.png": "upper", "x/a.png": "lower"}
    assert lines(table) == [3]


def test_rows_about_a_neighbouring_folder_label_nothing(read):
    table = read("2020/scans/top.png,x\n2019/scans/a/one.png,y\nother/a/two.png,z\n")
    assert labels(table) == {"top.png": "x"}
    assert lines(table) == [2, 3]
    with pytest.raises(LabelFileError, match="no image matches"):
        read("train/top.png,x\ntrain/a/one.png,y\n")


def test_a_vanished_folder_is_taken_for_the_source_with_a_notice(read):
    table = read("D:\\old\\top.png,x\nD:\\old\\a\\two.png,y\n")
    assert labels(table) == {"top.png": "x", "a/two.png": "y"}
    assert "'D:/old' does not exist" in table.problems[0]


def test_numbered_files_are_not_confused_with_numeric_labels(read):
    paths = [f"{n}.png" for n in range(30)]
    expected = {f"{n}.png": str(n % 3) for n in range(30)}
    assert labels(read("".join(f"{n % 3},{n}\n" for n in range(30)), paths)) == expected
    assert labels(read("label,id\n1,2\n2,1\n", paths)) == {"2.png": "1", "1.png": "2"}
    assert labels(read("image,label\n1,2\n2,1\n", paths)) == {"1.png": "2", "2.png": "1"}
    with pytest.raises(LabelFileError, match="columns 1 and 2"):
        read("1,2\n2,1\n", paths)
    with pytest.raises(LabelFileError, match="no row names an image"):
        read("path,label\nlost.png,1\ngone.png,2\n", paths)
    with pytest.raises(LabelFileError, match="no row names an image"):
        read("lost.png,1\ngone.png,2\n", paths)


def test_a_file_may_cover_far_more_than_the_source(read):
    table = read("".join(f"other{n}.png,x\n" for n in range(500)) + "top.png,y\n")
    assert labels(table) == {"top.png": "y"}
    assert lines(table) == list(range(1, 501))


def test_rows_that_cannot_be_used_are_reported_with_their_line(read):
    table = read(
        'path,label\ntop.png,"x\ny"\n\nlost.png,x\ntwo.png,x\na/one.png,x, y\n,x\na/one.jpg,x\n'
    )
    assert labels(table) == {"top.png": "x y"}
    assert lines(table) == [5, 6, 7, 8, 9]
    causes = ["'lost.png'", "'a/two.png', 'b/two.png'", "3 cells", "no image is", "'a/one.jpg'"]
    assert all(cause in problem for cause, problem in zip(causes, table.problems, strict=True))


def test_conflicting_rows_leave_an_image_unlabelled_and_repeats_are_harmless(read):
    table = read(
        "path,label,writer\ntop.png,x,w\n./TOP.png,y,w\ntop.png,x,w\n"
        "a/one.png,z,v\na/one.png,z,w\na/two.png,,w\na/two.png,z,\n"
    )
    assert table.entries == [
        Entry("top.png", WHOLE, None, "w"),
        Entry("a/one.png", WHOLE, "z", None),
        Entry("a/two.png", WHOLE, "z", "w"),
    ]
    assert lines(table) == [3, 6]
    assert "on line 2" in table.problems[0]


def test_a_page_has_one_entry_for_each_region(read):
    table = read(
        "Height (px),group,page,y,x,Width (px),label\n"
        "4,w,top.png,2,1,3,p\n4.0,w,top.png,2.5,1 200,3.125,q\n,,top.png,,,,whole\n"
    )
    assert table.entries == [
        Entry("top.png", Region(box=(1, 2, 3, 4)), "p", "w"),
        Entry("top.png", Region(box=(1200, 2, 4, 5)), "q", "w"),
        Entry("top.png", WHOLE, "whole", None),
    ]


@pytest.mark.parametrize("corners", ["xmin,ymin,xmax,ymax", "x0,y0,x1,y1", "x1,y1,x2,y2"])
def test_a_region_may_be_given_by_its_corners(read, corners):
    table = read(f"filename,width,height,class,{corners}\ntop.png,500,500,p,1,2,4,6\n")
    assert table.entries[0][:3] == ("top.png", Region(box=(1, 2, 3, 4)), "p")


def test_regions_and_groups_need_no_labels(read):
    assert read("path,x,y,w,h\ntop.png,1,2,3,4\n").entries[0].region.box == (1, 2, 3, 4)
    assert read("path,writer\ntop.png,w\n").entries == [Entry("top.png", WHOLE, None, "w")]


@pytest.mark.parametrize(
    "box",
    ["1,2,3,", "1,2,0,4", "-1,2,3,4", "nan,2,3,4", "1e99,2,3,4", "0.5,0.5,0.1,0.2", "1.200,2,3,4"],
)
def test_a_bad_box_is_reported_and_its_row_left_out(read, box):
    table = read(f"{REGIONS}top.png,p,1,2,3,4\ntop.png,q,{box}\n")
    assert [entry.label for entry in table.entries] == ["p"]
    assert lines(table) == [3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("path,label\n", "no row names an image"),
        ("path,label\nlost.png,x\n", "no row names an image"),
        ("top.png\na/one.png\n", "no column of labels"),
        ("path,label\ntop.png,\n", "labels is empty"),
        ("top.png,x,y\n", "no header says"),
        ("path,colour,size\ntop.png,x,y\n", "name it 'label'"),
        ("path,class,category\ntop.png,x,y\n", "could each be the label"),
        ("path,label,x,y,width\ntop.png,p,1,2,3\n", "height cannot be found"),
        ('path,label\ntop.png,"\na/one.png,x\na/two.png,"\n', "line 2: a quotation mark"),
        ('path,label\na/one.png,x\ntop.png,"\n', "line 3: a quotation mark"),
        (f"{REGIONS}top.png,p,1,2,0,0\n", "line 2: the box"),
    ],
)
def test_an_unusable_or_ambiguous_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(LabelFileError, match=cause):
        read(text)


def test_a_file_that_is_missing_or_not_utf8_is_refused(tmp_path):
    file = tmp_path / "labels.csv"
    with pytest.raises(LabelFileError, match="cannot read"):
        read_labels(file, ImageFinder(PATHS, tmp_path, tmp_path))
    file.write_text("top.png,é\n", encoding="cp1252")
    with pytest.raises(LabelFileError, match="CSV UTF-8"):
        read_labels(file, ImageFinder(PATHS, tmp_path, tmp_path))


def test_the_other_columns_become_meta(read):
    table = read('path,Year,label,,site,site\ntop.png,007,x,a,"1,""b""",\na/one.png,,y,,,é\n')
    assert [meta_of(entry.meta) for entry in table.entries] == [
        {"Year": "007", "site": '1,"b"'},
        {"site (6)": "é"},
    ]


@pytest.mark.parametrize("header", ["path,label,Genus name", "Datei,Art,Genus name"])
@pytest.mark.parametrize("column", ["Genus name", "genus_name"])
def test_any_column_can_be_chosen_for_the_labels(read, header, column):
    (entry,) = read(f"{header}\ntop.png,x,Acer\n", column=column).entries
    assert (entry.label, meta_of(entry.meta)) == ("Acer", {header.split(",")[1]: "x"})


@pytest.mark.parametrize(
    ("text", "cause"), [("path,label\ntop.png,x\n", "one of 'label'"), ("top.png,x\n", "no header")]
)
def test_a_chosen_column_that_is_missing_is_refused(read, text, cause):
    with pytest.raises(LabelFileError, match=cause):
        read(text, column="genus")
