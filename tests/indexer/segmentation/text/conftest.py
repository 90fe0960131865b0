"""Synthetic pages, with the true box of each word."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from indexer.reading.decode import decode
from indexer.segmentation.page import Page

TEXT = (
    "the quick brown fox jumps over the lazy dog and seven wizards quietly pack my box with "
    "five dozen jugs of amber honey before the morning light reaches our quiet harbour again"
)


class Pages:
    """Makes pages, and scores what is found on them."""

    @staticmethod
    def typeset(size=24, lines=8, columns=1, leading=1.7, text=TEXT):
        """Grey levels, and each word with its box in reading order."""
        font, words = ImageFont.load_default(size), iter(text.split() * 20)
        image = Image.new("L", ((20 * columns + 2) * size, int((lines * leading + 4) * size)), 235)
        draw, truth = ImageDraw.Draw(image), []
        for column in range(columns):
            for line in range(lines):
                x, y = (20 * column + 2) * size, int((2 + line * leading) * size)
                while x < (20 * column + 15.5) * size:
                    word = next(words)
                    draw.text((x, y), word, 30, font)
                    left, top, right, bottom = draw.textbbox((x, y), word, font)
                    truth.append((word, (left, top, right - left, bottom - top)))
                    x = right + size // 2
        return np.array(image), truth

    @staticmethod
    def of(levels, **options):
        return Page.of(decode(np.ascontiguousarray(levels), whole=True), **options)

    @staticmethod
    def worn(levels):
        """Stained, shaded, grainy and with a dark border."""
        rng = np.random.default_rng(0)
        stains = cv2.resize(rng.uniform(0.6, 1, (4, 5)), levels.shape[::-1], None, 0, 0, 2)
        worn = levels * stains.clip(0, 1) + rng.normal(0, 3, levels.shape)
        worn[:, :20] = worn[-16:] = 15
        return worn.clip(0, 255).astype(np.uint8)

    @staticmethod
    def overlaps(boxes, others):
        """The intersection over union of each pair."""
        a, b = np.array(boxes, float)[:, None], np.array(others, float)[None]
        ends = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
        both = (ends - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
        return both / (a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - both)


@pytest.fixture(scope="session")
def pages():
    return Pages
