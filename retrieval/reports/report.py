"""A finished page."""

from dataclasses import dataclass, field
from pathlib import Path

from indexer.store.folder import PathLike
from retrieval.pictures.files import page_path, write
from retrieval.reports.page import render


@dataclass(frozen=True, eq=False)
class Report:
    """A page that needs no other file. `save` spares any file among `inputs`."""

    html: str = field(repr=False)
    inputs: tuple[object, ...] = field(default=(), repr=False)

    def save(self, path: PathLike) -> Path:
        """Write the page."""
        return write(page_path(path, self.inputs), self.html)

    def _repr_html_(self) -> str:
        return render("frame.html", page=self.html)
