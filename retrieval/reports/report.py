"""A finished page, which records how it was made."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from indexer.pipeline.open_index import OpenIndex
from indexer.store.folder import PathLike
from indexer.store.records import Skipped
from retrieval.audit.present import state_of
from retrieval.pictures.files import page_path, write
from retrieval.reports.page import render

INDEX_FACTS = (
    *("source", "label_file", "label_column", "exclude", "images", "preset", "split"),
    *("invariance", "points", "polarity", "frames", "threshold", "weights_from", "is_fitted"),
)


@dataclass(frozen=True, eq=False)
class Report:
    """A page that needs no other file. `save` spares any file among `inputs`."""

    html: str = field(repr=False)
    inputs: tuple[object, ...] = field(default=(), repr=False)

    def save(self, path: PathLike) -> Path:
        """Write the page. It replaces no file but an earlier report."""
        return write(page_path(path, self.inputs), self.html)

    def _repr_html_(self) -> str:
        return render("frame.html", page=self.html)


@dataclass(frozen=True)
class Provenance:
    """What the foot of a report says. `options` and `index` are names with their values as text."""

    made: str
    options: dict[str, str]
    skipped: list[str]
    index: dict[str, str]
    skipped_by_index: list[str]


def make_report(
    template: str,
    index: OpenIndex | None,
    *,
    options: Mapping[str, object],
    skipped: Iterable[object] = (),
    inputs: Iterable[object] = (),
    **context: Any,
) -> Report:
    """Fill a template that extends `base.html`, whose foot records how the page was made.

    options: those of the job, by their names in Python. Any that is unset is left out.
    skipped: what the job could not read, each as a `Skipped` or a message.
    The state and settings of `index`, and the files that it skipped, are recorded too.
    """
    facts, not_indexed = {}, []
    if index is not None:
        info = index.info()
        facts = {"folder": index.directory, "state": state_of(index.snapshot)}
        facts |= {name: getattr(info, name) for name in INDEX_FACTS}
        not_indexed = [str(Skipped(**skip)) for skip in info.skipped]
    provenance = Provenance(
        made=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        options=_as_text(options),
        skipped=list(dict.fromkeys(map(str, skipped))),
        index=_as_text(facts),
        skipped_by_index=not_indexed,
    )
    return Report(render(template, provenance=provenance, **context), tuple(inputs))


def _as_text(values: Mapping[str, object]) -> dict[str, str]:
    """Those that are set, under the names that the command line gives them."""
    texts = {name.replace("_", "-"): _text(value) for name, value in values.items()}
    return {name: text for name, text in texts.items() if text}


def _text(value: object) -> str:
    if value is None or isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, Mapping):
        return "; ".join(f"{key}={_text(each)}" for key, each in value.items())
    return ", ".join(map(str, value)) if isinstance(value, list | tuple | set) else str(value)
