"""Kernels of a small made-up package, each time in a new process, beside a copy of the runtime."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import indexer

MODULES = {
    "constants": "STEP = 1\n",
    "callee": """
from indexer.constants import STEP
from indexer.runtime.kernel import routine

@routine
def step(x):
    return x + STEP
""",
    "caller": """
from indexer import callee
from indexer.runtime.kernel import kernel

@kernel
def run(x):
    return callee.step(x)
""",
    "unrelated": """
import numpy as np
from indexer.runtime.kernel import kernel

@kernel
def run(x):
    held = np.empty(1, np.int64)
    held[0] = -x
    return held[0]
""",
}
REPORT = """
import gc, json, logging, sys
notices = []
logging.getLogger("shapemover").setLevel(logging.INFO)
logging.getLogger("shapemover").addFilter(notices.append)
from indexer import caller, unrelated
print(json.dumps({
    "answers": [caller.run(10), unrelated.run(10)],
    "compiled": [bool(module.run.stats.cache_misses) for module in (caller, unrelated)],
    "compiler loaded": "numba.np.arrayobj" in sys.modules,
    "notices": len(notices),
    "collecting": gc.isenabled(),
}))
"""
# Numba goes on working after each change, as it would after a release that made it.
RENAMED_CLASS = """
from numba.core import caching, ccallback
from numba.np.ufunc import ufuncbuilder
del caching.FunctionCache
"""
CHANGED_LIBRARY = """
from numba.core.codegen import CPUCodeLibrary
CPUCodeLibrary._shared_module = property(
    lambda self: self._for_linking, lambda self, module: setattr(self, "_for_linking", module)
)
"""
RENAMED_ATTRIBUTE = """
import inspect, textwrap
from numba.core import dispatcher
for name in ("__init__", "enable_caching", "compile", "stats"):
    method = getattr(dispatcher.Dispatcher, name)
    code = textwrap.dedent(inspect.getsource(getattr(method, "fget", method)))
    code = code.replace("self._cache.", "self._kept.").replace("self._cache =", "self._kept =")
    exec(code, vars(dispatcher), made := {})
    setattr(dispatcher.Dispatcher, name, made[name])
"""


def run(package, before="", **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = subprocess.run(
        [sys.executable, "-B", "-c", before + REPORT],
        cwd=package.parent,
        env=inherited | {"PYTHONPATH": str(package.parent)} | environment,
        capture_output=True,
        text=True,
    )
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr


def cache_files(package):
    return {file.name for file in package.glob("__pycache__/*")}


def change_constant(package):
    """The file keeps its size and time, so only its content tells."""
    before = (file := package / "constants.py").stat()
    file.write_text("STEP = 2\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    real, package = Path(indexer.__file__).parent, tmp_path_factory.mktemp("site") / "indexer"
    shutil.copytree(
        real / "runtime", package / "runtime", ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copy(real / "errors.py", package)
    for name, code in (MODULES | {"__init__": ""}).items():
        (package / f"{name}.py").write_text(code)
    return package, run(package)


@pytest.fixture
def package(first_run, tmp_path):
    """The package with its kernels cached, and every file's time changed, as by a new install."""
    return shutil.copytree(first_run[0], tmp_path / "indexer", copy_function=shutil.copy)


def test_compiling_is_announced_once_and_leaves_the_collector_on(first_run):
    report = first_run[1]
    assert (report["answers"], report["compiled"]) == ([11, -10], [True, True])
    assert (report["notices"], report["collecting"], report["compiler loaded"]) == (1, True, True)


def test_cached_kernels_load_without_the_compiler_or_a_notice(package):
    with (package / "errors.py").open("a") as file:
        file.write("# Only the runtime imports this file.\n")
    report = run(package)
    assert (report["answers"], report["compiled"]) == ([11, -10], [False, False])
    assert (report["notices"], report["compiler loaded"]) == (0, False)


def test_a_kernel_compiled_against_a_cached_one_holds_its_code(package):
    (package / "later.py").write_text(
        "from indexer import unrelated\n"
        "from indexer.runtime.kernel import kernel\n"
        "run = kernel(lambda x: unrelated.run(x) + 1)\n"
    )
    calls = "from indexer import later\nassert later.run(10) == -9\n"
    assert run(package, calls)["compiled"] == [False, False]
    assert not run(package, calls)["compiler loaded"]


def test_a_change_two_imports_away_recompiles_only_the_kernel_that_reaches_it(package):
    change_constant(package)
    report = run(package)
    assert (report["answers"], report["compiled"]) == ([12, -10], [True, False])


def test_compiling_deletes_stale_cache_files_and_no_others(package):
    old = {name for name in cache_files(package) if name.startswith("caller.")}
    stale = {"caller.renamed-3.py311.nbi", "deleted.run_0123456789ab-3.py311.1.nbc"}
    for name in stale | {"caller.cpython-311.pyc", "theirs.run-3.py311.nbi"}:
        (package / "__pycache__" / name).touch()
    before = cache_files(package)
    (package / "callee.py").write_text(MODULES["callee"].replace("+", "-"))
    assert run(package)["answers"] == [9, -10]
    assert before - cache_files(package) == old | stale
    assert len(cache_files(package) - before) == len(old) == 2


@pytest.mark.parametrize(
    "change",
    [RENAMED_CLASS + CHANGED_LIBRARY, RENAMED_ATTRIBUTE],
    ids=["class and library", "attribute"],
)
def test_kernels_are_cached_and_fresh_when_private_parts_of_numba_change(package, change):
    files = len(cache_files(package))
    change_constant(package)
    report = run(package, change)
    assert (report["answers"], report["compiled"]) == ([12, -10], [True, False])
    assert len(cache_files(package)) == files


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is named by XDG")
def test_an_install_that_cannot_be_written_uses_the_users_cache_folder_or_says_so(package):
    shutil.rmtree(package / "__pycache__")
    (blocked := package / "__pycache__").touch()  # permissions would not stop root
    assert run(package, XDG_CACHE_HOME=str(package.parent / "home"))["answers"] == [11, -10]
    assert len(list(package.parent.glob("home/numba/*/*.nbi"))) == 2
    assert "nowhere to keep compiled code" in run(package, XDG_CACHE_HOME=str(blocked))
