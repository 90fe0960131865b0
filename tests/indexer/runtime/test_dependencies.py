import ast
from pathlib import Path

import pytest

import indexer
from indexer.runtime.dependencies import dependencies, fingerprint

ROOT = Path(indexer.__file__).parent.parent


def parsed_imports(file):
    """The project's files that `file` imports, by Python's own parser."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            folder = file.parents[node.level - 1] if getattr(node, "level", 0) else ROOT
            module = getattr(node, "module", None) or ""
            for name in ["", *(alias.name for alias in node.names)]:
                stem = folder.joinpath(*module.split("."), *name.split("."))
                if stem.relative_to(ROOT).parts[:1] in [("indexer",), ("retrieval",)]:
                    yield from filter(Path.is_file, [stem.with_suffix(".py"), stem / "__init__.py"])


def test_every_import_in_the_project_is_followed():
    files = {*ROOT.glob("indexer/**/*.py"), *ROOT.glob("retrieval/**/*.py")}
    assert len(files) > 100
    for file in files - {ROOT / "indexer/runtime/kernel.py"}:
        assert set(map(str, parsed_imports(file))) <= dependencies(str(file)).keys(), file


@pytest.mark.parametrize(
    "statement",
    [
        "import os, indexer.runtime.progress as progress",
        "from indexer.runtime.progress import silent as quiet",
        "from indexer.runtime import (\r\n    absent,  # (a remark)\r\n    progress,\r\n)",
        "def late():\n    from indexer.runtime import progress",
        "from . import sibling",
        "from .sibling import *",
    ],
)
def test_each_form_of_import_is_followed(statement, tmp_path):
    (tmp_path / "sibling.py").write_text("from . import module\nimport indexer.runtime.progress")
    (file := tmp_path / "module.py").write_bytes(statement.encode())
    assert str(ROOT / "indexer/runtime/progress.py") in dependencies(str(file))


def test_a_module_that_is_edited_and_reloaded_gets_a_new_fingerprint(tmp_path):
    (file := tmp_path / "module.py").write_text("from .constants import STEP")
    (tmp_path / "constants.py").write_text("STEP = 1")
    before = fingerprint(str(file))
    (tmp_path / "constants.py").write_text("STEP = 10")
    assert fingerprint(str(file)) != before
