"""Write the published contracts from the code: `python schema/generate.py`.

The SQL of a released format version stays as it is. A change to the tables needs a new version.
"""

import json
from dataclasses import is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import ClassVar, get_args, get_origin, get_type_hints

from indexer.pipeline.check import CheckReport
from indexer.pipeline.fit import FitReport
from indexer.pipeline.open_index import Info
from indexer.region import Box
from indexer.store import tables
from indexer.store.database import FORMAT_VERSION
from indexer.store.records import Skipped
from retrieval.audit import Audit, Duplicates
from retrieval.clustering import Cluster
from retrieval.evaluation.scores import Evaluation
from retrieval.search.results import ClassMatch, Hit, Prototype

SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
OPTIONAL = {"per_class"}


def fields(kind, without=(), **replaced):
    """A class's fields with their types, as its JSON form has them."""
    hints = {name: t for name, t in get_type_hints(kind).items() if get_origin(t) is not ClassVar}
    return {name: t for name, t in hints.items() if name not in without} | replaced


# A dict is an object, and a list of one entry an array of such entries.
OUTPUTS = {
    "query": [{"query": str, "hits": [Hit]}],
    "classify": [{"query": str, "classes": [ClassMatch]}],
    "evaluate": [fields(Evaluation, ("worst", "precision_recall", "options", "skipped"))],
    "info": fields(Info, skipped=[fields(Skipped)]),
    "check": CheckReport,
    "fit": FitReport,
    "prototypes": [fields(Prototype, ("shape",))],
    "audit": fields(
        Audit,
        skipped=[fields(Skipped)],
        duplicates=([fields(Duplicates, labels_differ=bool)], NoneType),
    ),
    "clusters": [Cluster],
    "compare": {"a": str, "b": str, "distance": float, "percentile": float | None},
    "inspect": [
        {"image": str, "box": Box | None}
        | dict.fromkeys(("width", "height", "points"), int | None)
        | dict.fromkeys(("polarity", "error", "doubt"), str | None)
        | {"clutter": [{"box": Box, "reason": str}], "items": [Box]}
    ],
}


def schema_of(kind, *, closed=False):
    """The JSON Schema of a type; a tuple lists alternatives. `closed` allows no further keys."""

    def inner(part):
        return schema_of(part, closed=closed)

    if is_dataclass(kind):
        kind = fields(kind)
    if isinstance(kind, dict):
        return {
            "type": "object",
            "properties": {name: inner(part) for name, part in kind.items()},
            "required": [name for name in kind if name not in OPTIONAL],
            "additionalProperties": not closed,
        }
    if get_origin(kind) is dict:
        return {"type": "object", "additionalProperties": inner(get_args(kind)[1])}
    if isinstance(kind, tuple | UnionType):
        return {"anyOf": [inner(part) for part in get_args(kind) or kind]}
    if isinstance(kind, list) or get_origin(kind) in (list, tuple):
        return {"type": "array", "items": inner((get_args(kind) or kind)[0])}
    return {"type": SCALARS[kind]}


def contracts():
    """The text of each file, by its name."""
    lines = ";\n\n".join(tables.statements()).expandtabs(4).splitlines()
    files = {f"catalogue-{FORMAT_VERSION}.sql": "\n".join(map(str.rstrip, lines)) + ";\n"}
    for command, kind in OUTPUTS.items():
        head = {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": f"shapemover {command} --format json",
        }
        files[f"{command}.schema.json"] = json.dumps(head | schema_of(kind), indent=2) + "\n"
    return files


if __name__ == "__main__":
    for name, text in contracts().items():
        Path(__file__).with_name(name).write_text(text, "utf-8")
