import re
import runpy
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from retrieval.cli import app

REFERENCE = runpy.run_path(str(Path(__file__).parents[3] / "schema/reference.py"))


def help_of(*words):
    result = CliRunner().invoke(app, [*words, "--help"], terminal_width=80)
    assert result.exit_code == 0
    return result.stdout


def test_the_help_lists_every_command_once_with_an_example_and_fits_a_terminal():
    text = help_of()
    assert sorted(re.findall(r"\$ shapemover (\w+)", text)) == sorted(app.commands)
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("name", app.commands)
def test_a_commands_help_has_each_option_once_and_examples_that_parse(name):
    command, text = app.commands[name], help_of(name)
    listed = re.findall(r"^  (?:-\w, )?(--?[\w-]+)", text, re.M)
    names = [one.opts[0] for one in command.params if one.param_type_name == "option"]
    assert sorted(listed) == sorted([*names, "--help"])
    assert all(one.help for one in command.params)
    examples = re.findall(rf"^  shapemover {name}\b(.*)", text, re.M)
    assert examples
    for example in examples:
        command.make_context(name, shlex.split(example))


def test_options_stand_under_their_heading():
    sections = {part.partition(":")[0]: part for part in help_of("query").split("\n\n")}
    assert re.findall(r"^  (--\w+)", sections["Output"], re.M) == ["--format", "--html"]


def test_an_interruption_ends_quietly_with_the_shells_status(monkeypatch):
    def interrupted(**_):
        raise KeyboardInterrupt

    monkeypatch.setattr(app.commands["info"], "callback", interrupted)
    result = CliRunner().invoke(app, ["info"])
    assert (result.exit_code, result.output) == (130, "")


def test_the_reference_is_what_the_code_generates():
    assert REFERENCE["PAGE"].read_text("utf-8") == REFERENCE["page"](), "run schema/reference.py"
