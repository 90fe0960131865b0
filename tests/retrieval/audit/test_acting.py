import json
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner

from indexer import InvalidInputError
from retrieval import Index
from retrieval.audit.advice import quoted
from retrieval.audit.saved import recheck
from retrieval.cli import app
from retrieval.demo.glyphs import draw_glyph
from retrieval.reports.audit import audit_report

AWKWARD = "-it's $HOME"


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def paste(line):
    run(*shlex.split(line)[1:])


@pytest.fixture
def index(own_glyphs, tmp_path):
    """It has one wrong label and two groups of duplicates, all with awkward names."""
    (own_glyphs / "9").rename(own_glyphs / AWKWARD)
    draw_glyph("9", np.random.default_rng(1)).save(own_glyphs / "b/moved.png")
    shutil.copy(own_glyphs / "d/01.png", own_glyphs / "d/[0]2.png")  # as a glob, it is 02.png
    shutil.copy(own_glyphs / "6/00.png", own_glyphs / "00.png")  # a name that every folder has
    return Index.build(own_glyphs, tmp_path / "my index", prototypes=False, exclude=["b/11.png"])


def test_pasting_every_command_mends_every_finding_and_nothing_else(index):
    before, found = {m.path for m in index.members()}, index.audit(only=["labels", "duplicates"])
    table = run("audit", "--index", index.directory).splitlines()
    assert len(found.findings) == 3
    for finding in found.findings:
        assert finding.command in table
        paste(finding.command)
    labels = {member.path: member.label for member in index.members()}
    assert before ^ labels.keys() == {"d/[0]2.png", "00.png"}
    assert labels["b/moved.png"] == AWKWARD
    assert index.audit(only=["labels", "duplicates"]).findings == []
    assert all(finding.outdated for finding in found.rechecked(index).findings)


@pytest.mark.skipif(not shutil.which("bash"), reason="it needs a shell")
@pytest.mark.parametrize("word", ["", AWKWARD, "a\nb'`x`\\né!", "\x1b[0m", "\udcff"])
def test_the_shell_reads_a_quoted_word_back(word):
    assert quoted(word).isprintable()
    echoed = subprocess.run(["bash", "-c", f"printf %s {quoted(word)}"], capture_output=True)
    assert echoed.stdout == word.encode(errors="surrogateescape")


def test_a_dismissal_outlives_a_rebuild_and_ends_with_the_label(index):
    found = index.audit(only=["labels", "duplicates"])
    (wrong,), (group, other) = found.wrong_labels, found.duplicates
    paste(wrong.dismiss_command)
    paste(group.dismiss_command)
    Index.build(index.source, index.directory, rebuild=True)
    again = index.audit(only=["labels", "duplicates"])
    assert (again.findings, again.dismissed) == ([other], 2)
    listed = index.audit(only="labels", with_dismissed=True).wrong_labels
    assert [(one.id, one.outdated) for one in listed] == [(wrong.id, "dismissed")]
    index.relabel(wrong, "d")
    index.dismiss(group.subjects, "duplicates", undo=True)
    again = index.audit(only=["labels", "duplicates"])
    assert ([one.id for one in again.wrong_labels], len(again.duplicates)) == ([wrong.id], 2)
    for ids, check in (([wrong.id, 10**6], "labels"), (wrong.id, "shared")):
        with pytest.raises(InvalidInputError):
            index.dismiss(ids, check)
    assert index.audit(only="labels").dismissed == 0


def test_a_saved_audit_is_marked_where_edits_have_outdated_it(index, tmp_path):
    found = index.audit(only=["labels", "duplicates"])
    page = audit_report(index, found).save(tmp_path / "audit.html")
    (saved := tmp_path / "audit.json").write_text(json.dumps(found.as_dict()))
    assert found.state in page.read_text("utf-8")
    assert recheck(index, page) == recheck(index, saved) == found.rechecked(index)
    index.relabel(found.wrong_labels[0], "nine")
    later = recheck(index, saved)
    assert [one.outdated for one in later.findings] == ["is now labelled nine", None, None]
    assert later.present_state != later.state
    assert next(later.rows())[-2:] == (None, "is now labelled nine")
    table = run("audit", "--index", index.directory, "--recheck", page, "--html", page)
    for text in (table, page.read_text("utf-8")):
        assert "is now labelled nine" in text
        assert "shapemover label" not in text
    index.reset_labels(found.wrong_labels[0])
    assert recheck(index, page) == recheck(index, saved)
    assert recheck(index, page).present_state == found.state


@pytest.mark.parametrize("text", [None, "", "[]", "{}", '<template data-audit="AAAA">'])
def test_a_file_that_is_no_audit_is_refused(text, glyph_index, tmp_path):
    if text is not None:
        (tmp_path / "file").write_text(text)
    with pytest.raises(InvalidInputError, match="file"):
        recheck(glyph_index, tmp_path / "file")


def test_a_rechecked_page_keeps_its_skipped_files_and_pictures(index, tmp_path, monkeypatch):
    (tmp_path / "other").mkdir()
    shutil.copy(index.source / "b/00.png", tmp_path / "other")
    (tmp_path / "other/bad.png").write_text("no image")
    monkeypatch.chdir(tmp_path)
    found = index.audit(against="other", only="shared")
    page = audit_report(index, found).save(tmp_path / "audit.html")
    monkeypatch.chdir(index.source)
    again = audit_report(index, recheck(index, page)).html
    assert "bad.png: not an image" in again and "no picture" not in again
    assert f"<dt>state</dt> <dd><bdi>{found.state}" in again
