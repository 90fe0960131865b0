"""An audit that was saved, as JSON or within its page, read back and held against the index."""

import base64
import json
import re
import zlib
from functools import cache
from types import NoneType, UnionType
from typing import Any, ClassVar, get_args, get_origin, get_type_hints

from indexer.errors import InvalidInputError
from indexer.pipeline.open_index import OpenIndex
from indexer.store.folder import PathLike, user_path
from indexer.store.records import ID_LIMIT, Skipped
from retrieval.audit.advice import advised
from retrieval.audit.findings import Audit

IN_PAGE = re.compile(rb'<template data-audit="([A-Za-z0-9+/=]+)">')


def packed(audit: Audit) -> str:
    """The audit as the text that its page carries."""
    return base64.b64encode(zlib.compress(json.dumps(audit.as_dict()).encode())).decode()


def recheck(index: OpenIndex, path: PathLike) -> Audit:
    """The audit in a page or a JSON file, with the findings marked that edits have outdated."""
    try:
        content = user_path(path).read_bytes()
    except OSError as error:
        raise InvalidInputError(f"cannot read {path}: {error.strerror}") from None
    try:
        if carried := IN_PAGE.search(content):
            content = zlib.decompress(base64.b64decode(carried[1]))
        saved = _typed(Audit, json.loads(content))
        if any(len(group.images) < 2 for group in saved.duplicates or ()):
            raise ValueError
    except (ValueError, TypeError, zlib.error):
        raise InvalidInputError(
            f"{path} is not a saved audit: give what `audit --html` or `audit --format json` wrote"
        ) from None
    return advised(saved, index).rechecked(index)


def _typed(kind: Any, value: Any) -> Any:
    """A value of JSON as the type `kind`. Raises TypeError or ValueError if it is none."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if value is None and NoneType in parts else _typed(parts[0], value)
    if (hasattr(kind, "__dataclass_fields__") or kind is Skipped) and isinstance(value, dict):
        hints = _field_types(kind)
        given = {name: _typed(hints[name], value[name]) for name in hints if name in value}
        return kind(**given)
    if origin is list and isinstance(value, list):
        return [_typed(parts[0], each) for each in value]
    if origin is tuple:
        return tuple(_typed(part, each) for part, each in zip(parts, value, strict=True))
    if kind is float and type(value) is int:
        return float(value)
    if type(value) is not (origin or kind) or (kind is int and abs(value) >= ID_LIMIT):
        raise TypeError(f"{value!r} is no {kind}")
    return value


@cache
def _field_types(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {name: hint for name, hint in hints.items() if get_origin(hint) is not ClassVar}
