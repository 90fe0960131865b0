"""The manual is held to the product: its commands run, and its links lead somewhere.

The guides run on small stand-ins, in this process. Two environment variables change that:
SHAPEMOVER_DATA names a folder of the real sets, and SHAPEMOVER_COMMAND an installed `shapemover`.
"""

import gc
import io
import os
import re
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from benchmarks.guide_stand_ins import write_sets
from benchmarks.guides import GUIDES, Program, link_sets, steps_of
from retrieval.cli import app
from retrieval.demo.files import draw_demo

ROOT = Path(__file__).parent.parent
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md"]
DATA, COMMAND = os.environ.get("SHAPEMOVER_DATA"), os.environ.get("SHAPEMOVER_COMMAND")
WRITING_OPTIONS = ("-o", "--html")


class InProcess(Program):
    """Spares each command the second that it takes to start."""

    def finish(self, arguments, folder):
        output, thresholds = io.StringIO(), gc.get_threshold()
        with (
            chdir(folder),
            redirect_stdout(output),
            redirect_stderr(output),
            pytest.raises(SystemExit) as ended,
        ):
            app(arguments)
        gc.set_threshold(*thresholds)
        assert not ended.value.code, output.getvalue()
        return output.getvalue()


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    if DATA:
        return Path(DATA)
    write_sets(folder := tmp_path_factory.mktemp("stand-ins"))
    return folder


def wording(lines):
    """Lines without their numbers and spacing, which vary with the machine."""
    return [" ".join(re.sub(r"\d[\d,.]*", "0", line).split()) for line in lines]


def outline(lines):
    """What any collection gives alike: how each message begins, and each table's headings."""
    starts, in_table = [], False
    for line in lines:
        is_row = "  " in line or ("," in line and " " not in line)
        if not (is_row and in_table):
            starts.append(line if is_row else " ".join(line.split()[:2]))
        in_table = is_row
    return wording(starts)


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guides_commands_print_what_it_shows(guide, sets, tmp_path):
    link_sets(sets, tmp_path)
    program = Program(COMMAND) if COMMAND or DATA else InProcess()
    compared = wording if DATA else outline
    steps = steps_of(GUIDES[guide])
    assert any(step.shown for step in steps)
    for step in steps:
        printed = step.excerpt(program.run(step.arguments, tmp_path))
        assert compared(printed) == compared(step.shown), step.command
        for option, file in zip(step.arguments, step.arguments[1:], strict=False):
            assert option not in WRITING_OPTIONS or (tmp_path / file).stat().st_size


def test_the_python_page_runs_as_it_stands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    draw_demo(Path("shapemover-demo"))
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.S)
    exec("\n".join(blocks), {})
    assert "\nb\n" in capsys.readouterr().out


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def links(page):
    """Each local link of a page, as its file and its anchor."""
    found = re.findall(r"\]\(([^):#]*)#?([^):]*)\)", prose(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_anchors_and_named_benchmarks_exist(page):
    scripts = re.findall(r"benchmarks/\w+\.py", page.read_text("utf-8"))
    files = [file for file, _ in links(page)] + [ROOT / script for script in scripts]
    assert [file for file in files if not file.exists()] == []
    assert [(file.name, at) for file, at in links(page) if at and at not in anchors(file)] == []


def test_the_readme_leads_to_every_page_and_every_picture_is_shown():
    assert set(MANUAL[1:]) <= {file for file, _ in links(MANUAL[0])}
    assert set(ROOT.glob("docs/*.png")) <= {file for page in MANUAL for file, _ in links(page)}
