"""How often a shape is read rightly through each kind of clutter.

    python benchmarks/clutter.py [DATA] [--count N] [--seed S] [--kinds KIND ...]

Letters are drawn in Pillow's own font. With DATA, which holds `<set>/<class>/<image>`, shapes
from `omniglot` and `leaves` are tried too. The tests use the same generators.
"""

import argparse
import io
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from indexer.errors import NoShapeError
from indexer.pipeline.extraction import settle
from indexer.reading.decode import decode
from indexer.segmentation.foreground import Foreground, find_foreground
from indexer.shapes.settings import Settings
from indexer.transport.distance import nearest_of

Random = np.random.Generator
Scene = tuple[np.ndarray, np.ndarray]  # a picture, and the shape's coverage in it from 0 to 1

LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ2345789abdefghikmrty&?"
WHITE, BLACK = (255, 255, 255), (0, 0, 0)
PAPERS = [WHITE, WHITE, (250, 250, 246), (240, 232, 210), (228, 228, 228), (255, 250, 205)]
INKS = [BLACK, (25, 25, 25), (30, 40, 120), (60, 40, 30), (105, 105, 105), (170, 25, 30)]
RULES = [(150, 180, 225), (190, 210, 240), (170, 170, 170), (120, 190, 140), (230, 130, 130), BLACK]
TINTS = [(135, 206, 250), (255, 220, 0), (255, 150, 30), (255, 175, 200), (120, 220, 120)]
DEEP_TINTS = [BLACK, (20, 40, 130), (200, 20, 30), (0, 110, 60), (30, 140, 240)]


def letter(character: str, size: int, bold: float = 0.0) -> np.ndarray:
    """The coverage of a letter, cropped."""
    image = Image.new("L", (3 * size, 3 * size))
    font = ImageFont.load_default(size)
    ImageDraw.Draw(image).text((size, size), character, 255, font, stroke_width=round(bold * size))
    return np.asarray(image.crop(image.getbbox())) / 255


def _pick(rng: Random, choices: list):
    return choices[rng.integers(len(choices))]


def _placed(shape: np.ndarray, rng: Random, room: tuple[float, float] = (1.35, 2.6)) -> np.ndarray:
    """The shape somewhere about the middle of a larger canvas."""
    side = max(shape.shape) * rng.uniform(*room) + 12
    spare = np.array([side, side * rng.uniform(1, 1.25)], int) - shape.shape
    before = (spare * rng.uniform(0.4, 0.6, 2)).astype(int)
    return np.pad(shape, list(zip(before, spare - before, strict=True)))


def _over(ground, cover: np.ndarray, colour) -> np.ndarray:
    return np.multiply(ground, 1 - cover[..., None]) + np.multiply(colour, cover[..., None])


def _bytes(pixels: np.ndarray) -> np.ndarray:
    return np.rint(pixels).clip(0, 255).astype(np.uint8)


def _scanned(pixels: np.ndarray, rng: Random) -> np.ndarray:
    """As it is, or grey, grainy, unevenly lit or saved as JPEG."""
    fault = rng.integers(8)
    if fault == 0:
        pixels = pixels @ (0.299, 0.587, 0.114)
    if fault == 1:
        pixels = pixels * np.linspace(1, rng.uniform(0.7, 0.9), pixels.shape[1])[:, None]
    if fault in (1, 2):
        pixels = pixels + rng.normal(0, rng.uniform(1, 4), pixels.shape[:2])[..., None]
    if fault == 3:
        file = io.BytesIO()
        Image.fromarray(_bytes(pixels)).save(file, "JPEG", quality=int(rng.integers(70, 95)))
        pixels = np.asarray(Image.open(file))
    return _bytes(pixels)


def _axes(cover: np.ndarray, rng: Random, skew: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's place down and across from the middle; half the time skewed, by degrees."""
    y, x = np.indices(cover.shape) - np.array(cover.shape)[:, None, None] // 2
    angle = np.radians(rng.uniform(-skew, skew) * rng.integers(2))
    return y * np.cos(angle) - x * np.sin(angle), x * np.cos(angle) + y * np.sin(angle)


def _line(offset: np.ndarray, width: int) -> np.ndarray:
    """The coverage of a line that runs from offset 0 to `width`."""
    return np.clip((width + 1) / 2 - np.abs(offset - (width - 1) / 2), 0, 1)


def _fine(cover: np.ndarray, rng: Random) -> int:
    return int(rng.integers(1, 3 + max(cover.shape) // 130))


def _gaps(y: np.ndarray, x: np.ndarray, width: int, rng: Random) -> np.ndarray:
    """Where a box's line is left, given each pixel's place from the box's middle."""
    bearing = np.angle((x + 1j * y)[..., None] * np.exp(1j * rng.uniform(0, 7, rng.integers(1, 7))))
    return (np.abs(bearing) * np.hypot(y, x)[..., None] > rng.uniform(1.5, 4)).all(axis=2)


def _dashes(y: np.ndarray, x: np.ndarray, width: int, rng: Random) -> np.ndarray:
    dash, gap = _pick(rng, [(1, 1), (1, 2), (3, 2), (4, 3), (6, 2)])
    unit = max(width, 2)
    return (np.abs(x) + np.abs(y) + rng.integers(20)) % ((dash + gap) * unit) < dash * unit


def _three_sides(y: np.ndarray, x: np.ndarray, width: int, rng: Random) -> np.ndarray:
    return y > rng.uniform(0.1, 0.7) * y.min()


def form_box(shape: np.ndarray, rng: Random, left: Callable | None = None) -> Scene:
    cover = _placed(shape, rng, (1.6, 2.6))
    y, x = _axes(cover, rng, 2)
    inset = rng.uniform(0.03, 0.1) * len(cover) + 1
    down, across = (int(side / 2 - inset) for side in cover.shape)
    outside = np.maximum(np.abs(y) - down, np.abs(x) - across)
    ink = _pick(rng, INKS)
    width = _fine(cover, rng)
    box = _line(-outside, width) * (left(y, x, width, rng) if left else 1)
    page = _over(_pick(rng, PAPERS), box, _pick(rng, [ink, BLACK, (200, 60, 60), (130, 130, 130)]))
    return _scanned(_over(page, cover, ink), rng), cover


def page_in_margin(shape: np.ndarray, rng: Random) -> Scene:
    cover = _placed(shape, rng)
    margins = rng.integers(3, len(cover) // 3, (2, 2))
    page, cover = np.pad(np.ones_like(cover), margins), np.pad(cover, margins)
    tint = _pick(rng, [(190,) * 3, (160,) * 3, (215,) * 3, (225, 205, 165), (240, 225, 190)])
    return _scanned(_over(_over(WHITE, page, tint), cover, _pick(rng, INKS[:4])), rng), cover


def wedges(shape: np.ndarray, rng: Random) -> Scene:
    cover = _placed(shape, rng, (1.5, 2.6))
    angle, expand = rng.uniform(1, 15) * _pick(rng, [-1, 1]), bool(rng.integers(2))
    page = Image.fromarray(_bytes(_over(_pick(rng, PAPERS), cover, _pick(rng, INKS))))
    page, turned = (
        np.asarray(image.rotate(angle, Image.Resampling.BICUBIC, expand))
        for image in (page, Image.fromarray(_bytes(255 * cover)))
    )
    return _scanned(page.astype(float), rng), turned / 255


def clear_wedges(shape: np.ndarray, rng: Random) -> Scene:
    cover = _placed(shape, rng, (1.5, 2.6))
    angle, expand = rng.uniform(1, 30) * _pick(rng, [-1, 1]), bool(rng.integers(2))
    smooth = _pick(rng, [Image.Resampling.NEAREST, Image.Resampling.BICUBIC])
    page = Image.fromarray(_bytes(_over(_pick(rng, PAPERS), cover, _pick(rng, INKS))))
    page, turned = (
        np.asarray(image.rotate(angle, smooth, expand))
        for image in (page.convert("RGBA"), Image.fromarray(_bytes(255 * cover)))
    )
    return page, turned / 255


def scanner_border(shape: np.ndarray, rng: Random) -> Scene:
    cover = _placed(shape, rng, (1.9, 3))
    border = np.zeros_like(cover)
    for turn in rng.permutation(4)[: rng.integers(1, 5)]:
        side = np.rot90(border, turn)
        depth = np.linspace(*rng.uniform(0.02, 0.08, 2), len(side)) * len(cover)
        side[np.arange(side.shape[1]) < depth[:, None]] = 1
    page = _over(_pick(rng, PAPERS), border, (rng.integers(50),) * 3)
    return _scanned(_over(page, cover, _pick(rng, INKS)), rng), cover


def mask_border(shape: np.ndarray, rng: Random) -> Scene:
    cover = _placed(shape, rng, (1.1, 2.5)).round()
    ground, ink = _pick(rng, [(BLACK, WHITE), ((200, 0, 0), WHITE), (BLACK, (1, 1, 1))])
    border = np.pad(np.zeros(np.subtract(cover.shape, 2)), 1, constant_values=1)
    return _bytes(_over(_over(ground, border, _pick(rng, [ink, WHITE])), cover, ink)), cover


def ruled(shape: np.ndarray, rng: Random, directions: int = 1) -> Scene:
    cover = _placed(shape, rng)
    width = _fine(cover, rng)
    spacing = int(max(len(cover) * rng.uniform(0.08, 0.45), 7 * width))
    lines = [
        _line((axis + rng.integers(spacing) + 1) % spacing - 1, width)
        for axis in _axes(cover, rng, 3)[:directions]
    ]
    page = _over(_pick(rng, PAPERS), np.max(lines, axis=0), _pick(rng, RULES))
    return _scanned(_over(page, cover, _pick(rng, INKS)), rng), cover


def checkerboard(shape: np.ndarray, rng: Random) -> Scene:
    cover = _placed(shape, rng, (1.1, 2.5))
    square = min(_pick(rng, [4, 5, 8, 10, 12.5, 16, 20, 32]), len(cover) // 6)
    board = ((np.indices(cover.shape) + rng.integers(8)) // square).sum(axis=0) % 2
    tones = _pick(rng, [(255, 204), (255, 204), (255, 230), (238, 190), (255, 170), (153, 102)])
    page = _over((tones[0],) * 3, board, (tones[1],) * 3)
    pixels = _over(page, cover, _pick(rng, [*DEEP_TINTS, (255, 150, 30)]))
    file = io.BytesIO()
    Image.fromarray(_bytes(pixels)).save(file, _pick(rng, ["PNG", "JPEG"]), quality=88)
    return np.asarray(Image.open(file)), cover


def _stripes(cover: np.ndarray, rng: Random, count: int) -> np.ndarray:
    """Numbers from 0 that cut the shape into `count` pieces of like area."""
    place = np.tensordot(_pick(rng, [(1, 0), (0, 1), (1, 1)]), np.indices(cover.shape), 1)
    cuts = (np.arange(1, count) + rng.uniform(-0.4, 0.4, count - 1)) / count
    return np.digitize(place, np.quantile(place[cover > 0.5], cuts))


def colours(shape: np.ndarray, rng: Random) -> Scene:
    cover = _placed(shape, rng, (1.1, 2.5))
    inks = [_pick(rng, DEEP_TINTS), _pick(rng, TINTS), _pick(rng, [*TINTS, (185, 185, 185)])]
    inks = rng.permutation(inks[: rng.integers(2, 4)])
    ground = WHITE
    if rng.integers(5) == 0:
        ground, inks = BLACK, 255 - inks
    return _bytes(_over(ground, cover, inks[_stripes(cover, rng, len(inks))])), cover


def mask_ids(shape: np.ndarray, rng: Random) -> Scene:
    cover = _placed(shape, rng, (1.1, 2.5)).round()
    ids = 1 + rng.permutation(_pick(rng, [5, 20, 255]))[: rng.integers(2, 6)]
    mask = _bytes(ids[_stripes(cover, rng, len(ids))] * cover)
    palette = np.vstack([BLACK, rng.integers(0, 4, (255, 3)) * 64 + (0, 0, 32)])
    return (mask if rng.integers(3) else _bytes(palette[mask])), cover


def void_rim(shape: np.ndarray, rng: Random) -> Scene:
    inside = _placed(shape, rng) > 0.5
    cover = ndimage.binary_dilation(inside, iterations=int(rng.integers(1, 4))) * 1.0
    ink, void = _pick(rng, [((128, 0, 0), (224, 224, 192)), ((rng.integers(1, 21),) * 3, WHITE)])
    return _bytes(_over(_over(BLACK, cover, void), inside * 1.0, ink)), cover


def scale_bar(shape: np.ndarray, rng: Random) -> Scene:
    cover, size = _placed(shape, rng, (1.2, 2.2)), max(shape.shape)
    height = max(int(size * rng.uniform(0.08, 0.2)), 10)
    length = int(max(size * rng.uniform(0.3, 0.9), 3 * height))
    cover = np.pad(cover, ((0, 3 * height), (0, rng.integers(height, size + height))))
    image = Image.new("L", cover.shape[::-1])
    pen, thick = ImageDraw.Draw(image), int(rng.integers(2, 3 + height // 4))
    x, y = rng.integers(4, max(image.width - length - 4, 5)), image.height - int(1.7 * height)
    pen.rectangle((x, y, x + length, y + thick - 1), 255)
    for end in (x, x + length) if rng.integers(4) == 0 else ():
        pen.line((end, y - 2, end, y + thick + 1), 255)
    text = _pick(rng, ["1 mm", "5 cm", "10 mm", "200 um", "2cm", "0.5 mm"])
    at, anchor = _pick(rng, [(y - height // 3, "ms"), (y + thick + height // 3, "mt")])
    pen.text((x + length // 2, at), text, 255, ImageFont.load_default(height), anchor)
    paper, ink = _pick(rng, [(WHITE, BLACK), (BLACK, WHITE), (PAPERS[3], INKS[1])])
    return _scanned(_over(paper, np.maximum(cover, np.asarray(image) / 255), ink), rng), cover


def show_through(shape: np.ndarray, rng: Random) -> Scene:
    cover, size = _placed(shape, rng, (1.6, 2.6)), max(shape.shape)
    reverse = ndimage.shift(cover[:, ::-1], rng.uniform(-0.3, 0.3, 2) * size, order=1)
    reverse = ndimage.gaussian_filter(reverse, rng.uniform(1, 1.5 + size / 80))
    ink = _pick(rng, INKS[:4])
    page = _over(_pick(rng, PAPERS), reverse * rng.uniform(0.15, 0.42), ink)
    return _scanned(_over(page, cover, ink), rng), cover


def hairline(shape: np.ndarray, rng: Random) -> Scene:
    cover = _placed(shape, rng)
    axis = _pick(rng, _axes(cover, rng, 0))
    line = _line(axis - int(rng.uniform(-0.45, 0.45) * len(cover)), int(rng.integers(1, 3)))
    page = _over(_pick(rng, PAPERS), cover, _pick(rng, INKS))
    return _scanned(_over(page, line, (rng.integers(130),) * 3), rng), cover


def dithered(shape: np.ndarray, rng: Random) -> Scene:
    cover = _placed(shape, rng)
    zoom = rng.integers(900, 1800) / len(cover)
    size = round(cover.shape[1] * zoom), round(len(cover) * zoom)
    cover = np.asarray(Image.fromarray(_bytes(255 * cover)).resize(size, Image.Resampling.BICUBIC))
    paper, ink = _pick(rng, [255, 255, 245, 225]), rng.integers(20, 140)
    grey = Image.fromarray(_bytes(paper + (ink - paper) * (cover / 255)))
    return np.asarray(grey.convert("1").convert("L")), cover / 255


KINDS: dict[str, Callable[[np.ndarray, Random], Scene]] = {
    "form-box": form_box,
    "page-in-margin": page_in_margin,
    "wedges": wedges,
    "scanner-border": scanner_border,
    "mask-border": mask_border,
    "ruled": ruled,
    "squared": partial(ruled, directions=2),
    "checkerboard": checkerboard,
    "colours": colours,
    "mask-ids": mask_ids,
    "void-rim": void_rim,
    "scale-bar": scale_bar,
    "show-through": show_through,
    "hairline": hairline,
    "dithered": dithered,
    "clear-wedges": clear_wedges,
    "broken-box": partial(form_box, left=_gaps),
    "dashed-box": partial(form_box, left=_dashes),
    "comb-cell": partial(form_box, left=_three_sides),
}


def plain(cover: np.ndarray) -> np.ndarray:
    """The shape alone, black on white."""
    return _bytes(255 - 255 * cover)


def same_ink(found: Foreground, clean: Foreground) -> bool:
    """Whether 98% of each ink lies close to the other, and their boxes agree as closely.

    Close is within 2 pixels, or 3% of the shape's size if that is more.
    """
    size = max(clean.box[2:])
    reach, zoom = max(2, 0.03 * size), min(200 / size, 1)
    origin = np.minimum(found.box[:2], clean.box[:2])
    ends = [np.add(reading.box[:2], reading.box[2:]) for reading in (found, clean)]
    masks, boxes = [], []
    for reading in (found, clean):
        canvas = Image.new("L", tuple(int(n * zoom) + 2 for n in np.maximum(*ends) - origin))
        ink = Image.fromarray(reading.ink).resize(
            [max(round(n * zoom), 1) for n in reading.box[2:]]
        )
        canvas.paste(ink, tuple(round(n * zoom) for n in reading.box[:2] - origin))
        masks.append(np.asarray(canvas) > 127)
        boxes.append(canvas.point(lambda level: level > 127).getbbox())
    if None in boxes or np.abs(np.subtract(*boxes)).max() > reach * zoom:
        return False
    apart = [ndimage.distance_transform_edt(~a)[b] for a, b in (masks, masks[::-1])]
    return all(np.quantile(distances, 0.98) <= reach * zoom for distances in apart)


def letters(count: int, rng: Random) -> list[np.ndarray]:
    """Different letters, of many sizes and weights."""
    sizes = np.exp(rng.uniform(np.log(40), np.log(300), count)).astype(int)
    chosen = rng.permutation(list(LETTERS))
    return [letter(c, int(s), rng.uniform(0, 0.03)) for c, s in zip(chosen, sizes, strict=False)]


def members(folder: Path, count: int, rng: Random) -> list[np.ndarray]:
    """One shape from each of `count` classes, at most 400 pixels long."""
    classes = rng.permutation(sorted(path for path in folder.iterdir() if path.is_dir()))[:count]
    paths = [_pick(rng, sorted(path.iterdir())) for path in classes]
    return [find_foreground(decode(p), detail=int(rng.integers(120, 400))).ink / 255 for p in paths]


def trial(shapes: list[np.ndarray], preset: str, kind: str, seed: int) -> tuple[int, int]:
    """How many cluttered shapes give their clean ink, and how many are nearest to its Shape."""
    scenes = [KINDS[kind](s, np.random.default_rng([seed, at])) for at, s in enumerate(shapes)]
    originals = [decode(plain(cover)) for _, cover in scenes]
    settings = settle(Settings.asked(preset=preset), originals[:5])
    read = partial(find_foreground, detail=settings.recipe.detail, frames="drop")
    clean = [read(picture) for picture in originals]
    references = [settings.recipe.shape_of(found.ink, settings.points) for found in clean]
    same = nearest = 0
    for at, (pixels, _) in enumerate(scenes):
        with suppress(NoShapeError):
            found = read(decode(pixels))
            shape = settings.recipe.shape_of(found.ink, settings.points)
            same += same_ink(found, clean[at])
            nearest += nearest_of(references, shape) == at
    return same, nearest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--count", type=int, default=40, help="shapes of each family")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    families = {"letters": (letters(args.count, rng), "handwriting")}
    if args.data:
        families["omniglot"] = members(args.data / "omniglot", args.count, rng), "handwriting"
        families["leaves"] = members(args.data / "leaves", args.count, rng), "silhouette"
    print("Each cell: the same ink as the clean shape / nearest to the clean shape.\n")
    print(
        "| kind | " + " | ".join(f"{name}, of {len(f[0])}" for name, f in families.items()) + " |"
    )
    print("|---" * (len(families) + 1) + "|")
    counts = []
    for kind in args.kinds:
        seed = 100 * args.seed + list(KINDS).index(kind)
        counts.append([trial(shapes, preset, kind, seed) for shapes, preset in families.values()])
        print(f"| {kind} | " + " | ".join(f"{a} / {b}" for a, b in counts[-1]) + " |", flush=True)
    shares = np.mean(counts, axis=0) / [[len(shapes)] for shapes, _ in families.values()]
    print("| all | " + " | ".join(f"{a:.1%} / {b:.1%}" for a, b in shares) + " |")


if __name__ == "__main__":
    main()
