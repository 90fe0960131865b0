"""Loading a cached kernel with only what it takes to call it.

Numba's own way also prepares to compile, which takes a third of a second in every process. These
short cuts use private parts of numba, so whenever they give no kernel, numba's way is taken.
"""

import pickle
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm


def load_without_compiler(store: Any) -> None:
    """Make `store`, numba's cache of one function, try the short cuts first."""
    numbas_way = store.load_overload

    def load(*arguments: Any, **options: Any) -> Any:
        with suppress(Exception):
            if loaded := _load(store, *arguments, **options):
                return loaded
        return numbas_way(*arguments, **options)

    store.load_overload = load


def _load(store: Any, signature: Any, context: Any) -> Any:
    from numba.core.runtime import rtsys

    files = copy(store._cache_file)
    files._load_data = lambda name: _read(Path(files._data_path(name)))
    if not (stored := files.load(store._index_key(signature, context.codegen()))):
        return None

    # Beside its machine code lies the kernel's bitcode, which only compiling a caller needs.
    # Until then, a stub tells numba that the entry from Python exists.
    (name, kind, (machine_code, bitcode)), function, *rest = stored
    stub = f'define void @"{function.llvm_cpython_wrapper_name}"() {{ ret void }}'
    code = (machine_code, llvm.parse_assembly(stub).as_bitcode())
    rtsys.initialize(context)
    loaded = store._impl.rebuild(context, ((name, kind, code), function, *rest))
    library = loaded.library
    del library._shared_module
    library.__class__, library.bitcode = _parsing_on_demand(library.__class__), bitcode
    return loaded if library.get_pointer_to_function(function.llvm_cpython_wrapper_name) else None


@cache
def _parsing_on_demand(library_class: Any) -> type:
    class Library(library_class):
        @cached_property
        def _shared_module(self) -> Any:
            module = llvm.parse_bitcode(self.bitcode)
            self._codegen._engine._load_defined_symbols(module)
            return module

    return Library


def _read(file: Path) -> Any:
    with file.open("rb") as stream:
        return _KernelUnpickler(stream).load()


class _KernelUnpickler(pickle.Unpickler):
    """Reads a kernel without importing the modules of numba's functions in it, such as `np.empty`.

    Numba imports those for their globals, which only code that handles Python objects can read.
    """

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return partial(_environment, found) if name == "_rebuild_env" else found


def _environment(rebuild: Callable[..., Any], module: str, *rest: Any) -> Any:
    return rebuild("numba" if module.startswith("numba.") else module, *rest)
