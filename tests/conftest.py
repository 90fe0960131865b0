import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from retrieval import Index
from retrieval.demo.glyphs import write_collection

ROOT = Path(__file__).parent.parent
NAMES = ["b", "d", "6", "9"]
# Root may read and write anything, unless it gives up the capabilities that let it.
WITHOUT_PRIVILEGE = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
INTERRUPTED = """
import os, pkgutil, sys
import indexer.pipeline.update
from retrieval.cli import main
module, _, path = sys.argv[1].partition(":")
holder, _, name = path.rpartition(".")
owner, left, number = pkgutil.resolve_name(f"{module}:{holder}"), *map(int, sys.argv[2:4])
original = getattr(owner, name)
def counted(*arguments, **options):
    global left
    result, left = original(*arguments, **options), left - 1
    if not left:
        os.kill(os.getpid(), number)
    return result
setattr(owner, name, counted)
indexer.pipeline.update.COMMIT_SECONDS = 0
del sys.argv[1:4]
main()
"""


@pytest.fixture(scope="session")
def glyph_folder(tmp_path_factory):
    """Twelve images of each of four glyphs. Shared: tests must not change it."""
    folder = tmp_path_factory.mktemp("glyphs")
    write_collection(folder, per_class=12, names=NAMES)
    return folder


@pytest.fixture(scope="session")
def glyph_index(glyph_folder, tmp_path_factory):
    """The index of `glyph_folder`. Shared: tests must not change it."""
    return Index.build(glyph_folder, tmp_path_factory.mktemp("indexes") / "glyphs")


@pytest.fixture
def own_glyphs(glyph_folder, tmp_path):
    """A copy of `glyph_folder` to change."""
    return Path(shutil.copytree(glyph_folder, tmp_path / "images"))


@pytest.fixture
def shapemover(tmp_path):
    """Run the real command in `tmp_path`, and check its exit status."""

    def run(*arguments, status=0, unprivileged=False, **options):
        command = [sys.executable, "-m", "retrieval.cli", *map(str, arguments)]
        if unprivileged and os.geteuid() == 0:
            if not shutil.which("setpriv"):
                pytest.skip("root ignores permissions, and there is no setpriv to stop that")
            command = WITHOUT_PRIVILEGE + command
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            **options,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def interrupted():
    """Run the real command, which gets a signal once its n-th call of a function has returned."""

    def run(function, call, number, *arguments):
        command = [sys.executable, "-c", INTERRUPTED, function, call, int(number), *arguments]
        return subprocess.run(list(map(str, command)), capture_output=True, text=True)

    return run
