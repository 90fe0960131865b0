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
