"""Made-up words in made-up hands, for fitting the `words` recipe. No real page is used.

A hand is a font, a Hershey pen font, or an Omniglot alphabet, in which each letter is a fresh
drawing by another person. A family is a few words of one hand that differ by a letter or two, each
written several times with other wobbles, pens, punctuation and scraps of its neighbours.
"""

import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont

from indexer.segmentation.text.ownership import word_ink

PACKAGES = """
    fonts-blankenburg fonts-breip fonts-bwht fonts-comic-neue fonts-dancingscript
    fonts-dkg-handwriting fonts-ebgaramond fonts-ecolier-court fonts-femkeklaver fonts-gamaliel
    fonts-gfs-complutum fonts-gfs-gazis fonts-gfs-porson fonts-gfs-solomos fonts-gnutypewriter
    fonts-havana fonts-hosny-amiri fonts-humor-sans fonts-joscelyn fonts-junicode
    fonts-kaushanscript fonts-klaudia-berenika fonts-klee fonts-kristi fonts-leckerli-one
    fonts-levien-typoscript fonts-lobster fonts-lohit-deva fonts-mathjax fonts-navilu
    fonts-oldstandard fonts-rufscript fonts-sil-awami-nastaliq fonts-sil-scheherazade fonts-sjfonts
    fonts-smc-chilanka fonts-tomsontalks fonts-urw-base35 hershey-fonts-data
"""
# Fonts of symbols, which are passed over.
SYMBOLS = re.compile("MathJax_(?!Fraktur)|STIXMathJax|D050|StandardSymbols|AmiriQuran")
WORDS, COPIES = 8, 3
HEIGHT, BASELINE, SMALL = 104, 64, 22  # the canvas, and the height of small letters on it
LATIN = "eeeeeetttttaaaaoooiiiinnnnsssrrrhhhddllcuumwfgypbvkxjqz"
SCRIPTS = (
    LATIN,
    "ααααοοοιιιεεετττσσννηηυυρρπκμλςωδγχθφβξζψάέήίόύώὰὲὴὶὸῦῆῶἐἀὁἡ",
    "оооеееаааииннттссррввллкмдпуяыьгзбчйхжшюцщэф",
    "اااللليييمممووننرتبةعدسفهكقحجشطصخضزثذغظ",
    "कखगचजटडतथदधनपबभमयरलवशषसह",
)
PEN_FONTS = ["scripts"] * 5 + ["cursive", "scriptc", "greeks", "greeks", "futural", "gothicger"]
ACCENTED = LATIN + "áàãéèẽêíìĩóòõôúùũûńñ"
ACCENTS = {
    "\N{COMBINING ACUTE ACCENT}": [(-3, 4), (3, -4)],
    "\N{COMBINING GRAVE ACCENT}": [(-3, -4), (3, 4)],
    "\N{COMBINING CIRCUMFLEX ACCENT}": [(-5, 3), (0, -3), (5, 3)],
    "\N{COMBINING TILDE}": [(-8, 2), (-4, -2), (3, 1), (8, -2)],
}
CAPITALS = 0.1  # the share of words that start with one
PUNCTUATION = ",,,..;:-/"


class FontHand:
    """A font, in one of the scripts that it covers."""

    legible = True

    def __init__(self, path: Path, letters: str) -> None:
        basic = letters in SCRIPTS[:3]
        self.letters, layout = letters, ImageFont.Layout.BASIC if basic else None
        probe = ImageFont.truetype(path, 100, layout_engine=layout)
        _, top, _, bottom = probe.getbbox(letters[0] if basic else letters[-1])
        size = 100 * SMALL / (bottom - top) if basic else 44
        self.font = ImageFont.truetype(path, min(size, 80), layout_engine=layout)

    def write(self, text: str, rng: np.random.Generator) -> np.ndarray:
        return _typeset(self.font, text)


class PenHand:
    """A Hershey font, whose strokes are moved letter by letter and may be joined up."""

    def __init__(self, path: Path, letters: str) -> None:
        self.letters, self.legible = letters, "greek" not in path.name
        self.glyphs, text, at = {}, path.read_text().replace("\n", ""), 0
        while at + 8 <= len(text):
            end = at + 8 + 2 * int(text[at + 5 : at + 8])
            left, right = (ord(code) - ord("R") for code in text[at + 8 : at + 10])
            strokes = [
                np.frombuffer(part.encode(), np.uint8).reshape(-1, 2) - (ord("R") + left, 91.0)
                for part in text[at + 10 : end].split(" R")
            ]
            self.glyphs[chr(32 + len(self.glyphs))] = right - left, strokes
            at = end
        self.zoom = SMALL / np.ptp(np.concatenate(self.glyphs["o"][1])[:, 1]) * 0.85

    def write(self, text: str, rng: np.random.Generator) -> np.ndarray:
        lines, x, last = [], 24.0, None
        for letter in text:
            base, *marks = unicodedata.normalize("NFD", letter)
            advance, strokes = self.glyphs[base]
            matrix = (np.eye(2) + rng.normal(0, 0.09, (2, 2))) * self.zoom
            waves, phases = rng.normal(0, 0.2, (2, 2)), rng.uniform(0, 7, 2)
            origin = np.array([x, BASELINE + rng.normal(0, 1)])
            drawn = [
                (s + np.sin(s @ waves + phases) + rng.normal(0, 0.4, 2)) @ matrix + origin
                for s in strokes
                if len(s) > 1
            ]
            if drawn and last is not None and letter.isalpha() and rng.random() < 0.4:
                start = drawn[0][0]
                if np.hypot(*(start - last)) < SMALL:
                    lines.append(np.array([last, (last + start) / 2 + (1, 2), start]))
            lines += drawn
            last = drawn[-1][-1] if drawn else None
            for mark in marks:
                above = origin + rng.normal((advance * self.zoom / 2, -1.5 * SMALL), (4, 3))
                shape = np.array(ACCENTS[mark]) @ (np.eye(2) + rng.normal(0, 0.2, (2, 2)))
                lines.append(shape + above)
            x += advance * matrix[0, 0] + rng.exponential(2.5) - 2
        if last is not None and rng.random() < 0.2:  # the pen trails off
            lines.append(last + np.cumsum([(0, 0), *rng.normal((5, -2), 2.5, (2, 2))], axis=0))
        canvas = np.zeros((HEIGHT, int(x) + 24), np.uint8)
        points = [np.rint(line * 8).astype(np.int32) for line in lines]
        return cv2.polylines(canvas, points, False, 255, 2, cv2.LINE_AA, 3)


class DrawnHand:
    """Some Omniglot characters as an alphabet, each with a height and a place on the line."""

    letters, legible = LATIN, False

    def __init__(self, characters: list[Path], rng: np.random.Generator) -> None:
        self.glyphs = {}
        zones = [(0, 1)] * 4 + [(0, 1.8), (0, 1.8), (0.8, 1.8)]
        for letter in sorted(set(LATIN)):
            drop, height = zones[rng.integers(len(zones))]
            self.glyphs[letter] = characters[rng.integers(len(characters))], drop, height
        self.overlap = rng.uniform(-3, 3)

    def write(self, text: str, rng: np.random.Generator) -> np.ndarray:
        canvas, x = np.zeros((HEIGHT, 60 * len(text) + 48), np.uint8), 24
        for letter in text.lower():
            if letter not in self.glyphs:
                continue
            folder, drop, height = self.glyphs[letter]
            drawings = _drawings(folder)
            drawing = drawings[rng.integers(len(drawings))]
            high = round(1.15 * SMALL * height * rng.uniform(0.9, 1.1))
            wide = int(np.clip(SMALL * drawing.shape[1] / drawing.shape[0], 6, 40))
            top = round(BASELINE + drop * SMALL + rng.normal(0, 1)) - high
            place = canvas[top : top + high, x : x + wide]
            small = cv2.resize(drawing, (wide, high), interpolation=cv2.INTER_AREA)
            np.maximum(place, cv2.multiply(small, 1.4), out=place)
            x += round(wide - self.overlap + rng.normal(0, 1))
        return canvas[:, : x + 24]


class Scribe:
    """Writes families of words with the fonts under one folder and the characters under another."""

    def __init__(self, fonts: Path, alphabets: Path) -> None:
        self.fonts: list[list[FontHand]] = []  # by folder, so that a large family counts once
        for folder in sorted({path.parent for path in fonts.rglob("*.[ot]tf")}):
            if hands := [h for path in sorted(folder.glob("*.[ot]tf")) for h in _hands_of(path)]:
                self.fonts.append(hands)
        self.pens = [
            PenHand(next(fonts.rglob(f"{name}.jhf")), letters)
            for name in PEN_FONTS
            for letters in (LATIN, ACCENTED)
        ]
        self.characters = sorted({path.parent for path in alphabets.rglob("*.png")})

    def family(self, rng: np.random.Generator) -> tuple[list[np.ndarray], list[str]]:
        """COPIES inks of each of WORDS different words, word by word, and what each ink spells.

        A hand whose letters only stand in for those of the text spells nothing.
        """
        kind = rng.random()
        hand = self._font(rng) if kind < 0.45 else _pick(self.pens, rng)
        hand = DrawnHand(self.characters, rng) if kind > 0.85 else hand
        # A second hand stands for the other forms that a writer has for a letter.
        other = self._font(rng) if kind < 0.85 and rng.random() < 0.25 else hand
        other = other if other.letters == hand.letters else hand
        style = rng.normal(0.2, 0.3), np.exp(rng.normal(0.15, 0.2)), rng.integers(7), rng.random()
        wobble = rng.uniform(0.15, 1.2) if kind < 0.45 else rng.uniform(0.4, 1.0)
        inks, texts = [], []
        for word in _similar_words(hand.letters, rng):
            for _ in range(COPIES):
                text = word.capitalize() if len(word) > 1 and rng.random() < CAPITALS else word
                if rng.random() < 0.14 and hand.letters not in SCRIPTS[3:]:
                    text += " " * (rng.random() < 0.3) + _pick(PUNCTUATION, rng)
                clean = (other if rng.random() < 0.3 else hand).write(text, rng)
                inks.append(_worn(_warped(clean, *style[:2], wobble, rng), *style[2:], rng))
                texts.append(word if hand.legible and other.legible else "")
        return inks, texts

    def _font(self, rng: np.random.Generator) -> FontHand:
        return _pick(_pick(self.fonts, rng), rng)


def _pick(choices, rng: np.random.Generator):
    return choices[rng.integers(len(choices))]


def _hands_of(path: Path) -> list[FontHand]:
    if SYMBOLS.match(path.name):
        return []
    covered = TTFont(path, lazy=True).getBestCmap() or {}
    font = ImageFont.truetype(path, 20)  # some fonts map letters to empty glyphs
    return [
        FontHand(path, script)
        for script in SCRIPTS
        if all(ord(letter) in covered and font.getmask(letter).getbbox() for letter in set(script))
    ]


@cache
def _drawings(folder: Path) -> list[np.ndarray]:
    drawings = []
    for path in sorted(folder.glob("*.png")):
        ink = cv2.dilate(~np.asarray(Image.open(path).convert("L")), np.ones((2, 2), np.uint8))
        x, y, width, height = cv2.boundingRect(ink)
        drawings.append(ink[y : y + height, x : x + width].copy())
    return drawings


@lru_cache(maxsize=8)
def _typeset(font: ImageFont.FreeTypeFont, text: str) -> np.ndarray:
    image = Image.new("L", (int(font.getlength(text)) + 48, HEIGHT))
    ImageDraw.Draw(image).text((24, BASELINE), text, 255, font, anchor="ls")
    return np.asarray(image)


def _similar_words(letters: str, rng: np.random.Generator) -> list[str]:
    """Words that are mostly an edit or two from an earlier one, as a search's false hits are."""
    length = _pick((1, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 4, 5, 5, 6, 7, 9), rng)
    words: list[str] = []
    while len(words) < WORDS:
        if not words or rng.random() < 0.2:
            word = [_pick(letters, rng) for _ in range(max(length + rng.integers(-1, 2), 1))]
        else:
            word = list(_pick(words, rng))
            for _ in range(1 + rng.binomial(len(word), 0.15)):
                at, edit = rng.integers(len(word)), rng.random()
                if edit < 0.55:
                    word[at] = _pick(letters, rng)
                elif edit < 0.8 or len(word) == 1:
                    word.insert(_pick((at, 0, len(word)), rng), _pick(letters, rng))
                elif edit < 0.93:
                    del word[at]
                else:
                    word.insert(rng.integers(len(word)), word.pop(at))
        if "".join(word) not in words:
            words.append("".join(word))
    return words


def _field(shape: tuple[int, ...], cell: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Smooth noise of about unit size that changes over `cell` pixels, down and across."""
    noise = rng.standard_normal((shape[0] // cell[0] + 2, shape[1] // cell[1] + 2), np.float32)
    return cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _warped(
    ink: np.ndarray, slant: float, stretch: float, wobble: float, rng: np.random.Generator
) -> np.ndarray:
    """`ink` with uneven spacing, slant, baseline and length of ascenders."""
    stretch *= np.exp(rng.normal(0, 0.1 * wobble))
    shape = HEIGHT, int(ink.shape[1] * stretch) + 32
    x = np.arange(shape[1], dtype=np.float32)[None] - 16
    y = np.arange(HEIGHT, dtype=np.float32)[:, None] - (BASELINE - SMALL / 2)
    spacing, lean, base, size = (wobble * _field((1, shape[1]), (9, 26), rng) for _ in range(4))
    y = y + 1.2 * base + rng.normal(0, 0.05 * wobble) * (x - shape[1] / 2)
    outer = y - y.clip(-SMALL / 2, SMALL / 2)
    from_x = (x + 2.5 * spacing + y * (slant + rng.normal(0, 0.1 * wobble) + 0.07 * lean)) / stretch
    from_y = y * (1 + 0.08 * size) + outer * rng.normal(0, 0.2 * wobble) + BASELINE - SMALL / 2
    maps = [(m + 1.3 * wobble * _field(shape, (13, 13), rng)) for m in (from_x, from_y)]
    return cv2.remap(ink, *(m.astype(np.float32) for m in maps), cv2.INTER_LINEAR)


def _worn(ink: np.ndarray, nib: int, fading: float, rng: np.random.Generator) -> np.ndarray:
    """`ink` as a page would give it: another pen, faded hairlines, blur, and scraps."""
    x, y, width, height = cv2.boundingRect(ink)
    if not width:
        return np.full((2, 2), 255, np.uint8)
    ink = cv2.copyMakeBorder(ink[y : y + height, x : x + width], *[12] * 4, cv2.BORDER_CONSTANT)
    if rng.random() < 0.2:  # a neighbour's stroke, above, below or beside the word
        corner = rng.random(2) * ink.shape[::-1]
        axis = rng.integers(2)
        corner[axis] = _pick((4, ink.shape[1 - axis] - 4), rng)
        stroke = (corner + rng.normal(0, 3.5, (3, 2)).cumsum(0)).astype(np.int32)
        cv2.polylines(ink, [stroke], False, int(rng.uniform(100, 255)), 2, cv2.LINE_AA)
    if rng.random() < 0.06:  # a box that cuts the word short
        ink[_pick((np.s_[: 12 + height // 6], np.s_[-12 - height // 6 :]), rng)] = 0
    level = ink.astype(np.float32) / 255
    if nib < 3:  # a pointed or broad pen, which is heavy in one direction
        pen = np.array([[[1, 1, 1]], [[1, 0], [1, 1], [0, 1]], [[1], [1], [1]]][nib], np.uint8)
        heavy = cv2.dilate(cv2.erode(level, np.ones((4, 1), np.uint8)), np.ones((4, 1), np.uint8))
        level = np.maximum(
            level * (1 - 0.75 * fading), cv2.dilate(heavy, pen) if nib < 2 else heavy
        )
    level = cv2.GaussianBlur(level, (7, 7), rng.uniform(0.5, 1.0))
    cut = rng.uniform(0, 0.25) + 0.08 * fading * _field(level.shape, (9, 9), rng)
    level = (level / max(level.max(), 1e-3) - cut.clip(0)) * rng.uniform(1.1, 1.8)
    level = level.clip(0, 1) * (1 + 0.22 * fading * _field(level.shape, (14, 14), rng)).clip(0.2)
    zoom = rng.uniform(0.6, 1.0)
    small = cv2.resize(level, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    darkness = (small * (220 / max(small.max(), 1e-3))).astype(np.uint8)
    mine = darkness > 20
    return word_ink(darkness * mine, 20) if mine.any() else np.full((2, 2), 255, np.uint8)
