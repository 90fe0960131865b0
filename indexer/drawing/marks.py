"""A Drawing: marks on white paper, described once for any renderer.

Lengths are CSS pixels, x right and y down. Colours are `#rrggbb`. Later marks cover earlier ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from PIL import Image

PAPER, INK, MUTED = "#ffffff", "#1c2430", "#5d6877"


@dataclass(frozen=True, eq=False)
class Strokes:
    """Straight lines with round ends, from `starts` (n, 2) to `ends`. One of no length is a dot.

    `widths` and `colours` are one for all, or one each.
    """

    starts: np.ndarray
    ends: np.ndarray
    widths: float | np.ndarray
    colours: str | Sequence[str]

    @classmethod
    def dots(
        cls, centres: np.ndarray, widths: float | np.ndarray, colours: str | Sequence[str]
    ) -> "Strokes":
        return cls(centres, centres, widths, colours)

    def each(self) -> list[tuple[list[float], list[float], float, str]]:
        """The start, end, width and colour of every stroke."""
        count = len(self.starts)
        colours = [self.colours] * count if isinstance(self.colours, str) else self.colours
        widths = np.broadcast_to(self.widths, count).tolist()
        return list(zip(self.starts.tolist(), self.ends.tolist(), widths, colours, strict=True))


@dataclass(frozen=True, eq=False)
class Area:
    """What lies inside an odd number of closed `loops`, each (n, 2)."""

    loops: Sequence[np.ndarray]
    colour: str
    opacity: float = 1.0


@dataclass(frozen=True)
class Text:
    """One line with its baseline at `y`. If it is wider than `room`, its middle is left out."""

    x: float
    y: float
    text: str
    room: float
    size: float = 12
    colour: str = INK
    anchor: Literal["start", "middle", "end"] = "start"


@dataclass(frozen=True, eq=False)
class Bitmap:
    """An RGB image stretched over a rectangle. A `lossy` one may be stored as a JPEG."""

    x: float
    y: float
    width: float
    height: float
    image: Image.Image
    lossy: bool = False


@dataclass(frozen=True, eq=False)
class Inset:
    """Another drawing, with its top left corner at a place in this one."""

    x: int
    y: int
    drawing: "Drawing"


Mark = Strokes | Area | Text | Bitmap | Inset


@dataclass(frozen=True, eq=False)
class Drawing:
    """`title` says in words what the marks show."""

    width: int
    height: int
    marks: Sequence[Mark]
    title: str = ""


def shortened(text: str, length: int) -> str:
    """`text` in at most `length` characters and an ellipsis, keeping more of its end."""
    if len(text) <= length:
        return text
    head = length // 3
    return f"{text[:head]}…{text[len(text) - (length - head) :]}"
