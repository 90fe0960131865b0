"""Importing the project changes nothing that importing the libraries under it does not.

Run as a script, this file imports the modules named on its input and prints what each changed.
"""

import ast
import atexit
import ctypes
import gc
import json
import locale
import logging
import mimetypes
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGES = ("indexer", "retrieval")
NEEDED_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "HOME", "USERPROFILE", "SYSTEMROOT", "TEMP")


def libtiff_handlers():
    from PIL import Image

    for name in ("TIFFSetErrorHandler", "TIFFSetWarningHandler"):
        with suppress(AttributeError, OSError):  # some builds of Pillow do not export them
            swap = getattr(ctypes.CDLL(Image.core.__file__), name)
            swap.restype, swap.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
            swap(handler := swap(None))
            yield handler


def global_state():
    import faiss
    import numba
    import numpy as np
    from numba.core import event
    from PIL import Image, ImageFile, PngImagePlugin

    def settings(module):
        return {name: value for name, value in vars(module).items() if name.isupper()}

    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    state = {
        "numba's listeners": {kind: found for kind, found in event._registered.items() if found},
        "numba's settings": settings(numba.config),
        "libtiff's handlers": list(libtiff_handlers()),
        "Pillow's limits and formats": [settings(m) for m in (Image, ImageFile, PngImagePlugin)],
        "NumPy's settings": (np.geterr(), np.get_printoptions()),
        "FAISS's threads": faiss.omp_get_max_threads(),
        "random numbers": (hash(random.getstate()), hash(np.random.get_state()[1].tobytes())),
        "warnings": (warnings.filters, warnings.showwarning, warnings.formatwarning),
        "environment": (dict(os.environ), Path.cwd(), locale.setlocale(locale.LC_ALL)),
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "logging": [
            (log.name, log.level, log.handlers, log.filters, log.propagate, log.manager.disable)
            for log in loggers
            if isinstance(log, logging.Logger)
            and (log.level or log.handlers or log.filters or not log.propagate)
        ],
        "garbage collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count() > 1000),
        "threads": threading.enumerate(),
        "start method": multiprocessing.get_start_method(allow_none=True),
        "media types": len(mimetypes.types_map),
        "hooks": (sys.excepthook, sys.unraisablehook, threading.excepthook, atexit._ncallbacks()),
        "import system": (sys.path, sys.meta_path, sys.path_hooks),
        "interpreter": (sys.getrecursionlimit(), sys.getswitchinterval()),
        "streams": [(id(out), out.encoding, out.errors) for out in (sys.stdout, sys.stderr)],
    }
    return {name: repr(value) for name, value in state.items()}


def print_changes(statements, modules):
    for statement in statements:
        with suppress(ImportError):  # an extra that is not installed, or another system's module
            exec(statement, {})
    changes, before = {}, global_state()
    for module in modules:
        import_module(module)
        after = global_state()
        if changed := [name for name in after if after[name] != before[name]]:
            changes[module] = changed
        before = after
    print(json.dumps(changes))


def library_imports(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            module = getattr(node, "module", None) or node.names[0].name
            if module.partition(".")[0] not in PACKAGES:
                yield ast.unparse(node)


def test_importing_any_module_changes_no_global_state(tmp_path):
    files = sorted(file for package in PACKAGES for file in (ROOT / package).rglob("*.py"))
    statements = sorted({statement for file in files for statement in library_imports(file)})
    modules = [
        ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for file in files
        if file.stem != "__main__"
    ]
    # This one shows that a change is noticed.
    (tmp_path / "meddler.py").write_text("import PIL.Image; PIL.Image.MAX_IMAGE_PIXELS = None")
    # The rest of the environment is left out, since this process has imported the project already.
    inherited = {name: os.environ[name] for name in NEEDED_VARIABLES if name in os.environ}
    done = subprocess.run(
        [sys.executable, "-P", __file__],
        input=json.dumps([statements, [*modules, "meddler"]]),
        env=inherited | {"PYTHONPATH": os.pathsep.join(map(str, (ROOT, tmp_path)))},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert len(modules) > 100
    assert json.loads(done.stdout) == {"meddler": ["Pillow's limits and formats"]}


if __name__ == "__main__":
    print_changes(*json.load(sys.stdin))
