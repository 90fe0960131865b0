"""The one frame that stands for an animation: its finished picture."""

import os
from collections.abc import Callable
from typing import IO, Any

import numpy as np
from PIL import Image

from indexer.errors import ImageError
from indexer.reading.causes import damaged
from indexer.reading.formats import MAX_FRAMES, MAX_PIXELS

_PAGES_WORTH = 20  # all frames together may have this many times the pixels of one image
_GLANCE = 256  # the side at which a frame's ink is measured
_NEARLY_ALL = 0.75  # of the fullest frame's ink, which may include a pen or a cursor
_OVERHANG = 1.5  # Pillow enlarges a canvas to hold any frame, past what the header promised
_GIF_IMAGE, _GIF_EXTENSION, _GIF_END = b",", b"!", b";"


def check_frames(frames: int, pixels: int, max_pixels: int) -> None:
    """Refuse an animation that would take too long to play through."""
    if frames > MAX_FRAMES:
        raise ImageError(f"too many frames (the limit is {MAX_FRAMES:,}): save one frame as PNG")
    if frames * pixels > (most := _PAGES_WORTH * max(max_pixels, MAX_PIXELS)):
        raise ImageError(
            f"too many pixels in its {frames:,} frames ({frames * pixels:,}; the limit is"
            f" {most:,}): raise --max-pixels"
        )


def finished_frame(image: Any, frames: int, reopen: Callable[[], Any]) -> Any:
    """The animation, at the frame shown longest among those that hold nearly all of its ink.

    Where they are shown equally long, the last frame wins if it is among them, or else the fullest.
    So neither a blank start nor a fade at the end is chosen.
    """
    canvas, inks, durations = image.width * image.height, [], []
    for frame in range(frames):
        image.seek(frame)
        if image.width * image.height > _OVERHANG * canvas:
            raise damaged("a frame lies far outside the animation")
        inks.append(_ink(image))
        durations.append(image.info.get("duration", 0))
    enough = _NEARLY_ALL * max(inks)
    best = max(
        (frame for frame in range(frames) if inks[frame] >= enough),
        key=lambda frame: (durations[frame], frame == frames - 1, inks[frame], frame),
    )
    if best != frames - 1:
        image = reopen()
        image.seek(best)
    return image


def _ink(frame: Any) -> int:
    """How far a frame departs from its median colour, summed over a sample of its pixels."""
    size = min(frame.width, _GLANCE), min(frame.height, _GLANCE)
    glance = frame.resize(size, Image.Resampling.NEAREST).convert("RGBA").convert("RGBa")
    channels = np.array(glance.histogram()).reshape(4, 256)
    ground = (channels.cumsum(axis=1) > size[0] * size[1] // 2).argmax(axis=1)
    return int((channels * np.abs(np.arange(256) - ground[:, None])).sum())


def gif_frames(file: IO[bytes]) -> int:
    """Count a GIF's frames, stopping just past the limit. Pillow would count to the very end."""

    def skip_palette(flags: bytes) -> None:
        if flags and flags[0] & 0x80:
            file.seek(3 << (flags[0] & 7) + 1, os.SEEK_CUR)

    file.seek(10)
    skip_palette(file.read(3)[:1])
    frames = 0
    while frames <= MAX_FRAMES and (block := file.read(1)) not in (_GIF_END, b""):
        if block == _GIF_IMAGE:
            frames += 1
            skip_palette(file.read(9)[8:])
        elif block != _GIF_EXTENSION:
            continue
        file.read(1)  # the size of codes, or the kind of extension
        while (length := file.read(1)) not in (b"\0", b""):
            file.read(length[0])
    return frames
