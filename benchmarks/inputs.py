"""How well ink is found in real files: polarity, the `formats` set and the `icons` set.

    python benchmarks/inputs.py DATA [--inputs FOLDER] [--sample N]

DATA holds `<set>/<class>/<image>`. FOLDER holds `reference.png`, `same-shape/` and `refused/`.
"""

import argparse
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from indexer.errors import ImageError, NoShapeError
from indexer.pipeline.extraction import settle
from indexer.reading.decode import decode
from indexer.reading.picture import Picture
from indexer.segmentation.foreground import find_foreground
from indexer.shapes.settings import Settings

DETAIL = 128
TRUE_POLARITY = {
    "persian-letters": "dark",
    "persian-digits": "dark",
    "mnist": "dark",
    "chinese": "dark",
    "omniglot": "dark",
    "kimia99": "dark",
    "mpeg7": "light",
    "leaves": "light",
}
OPPOSITE = {"dark": "light", "light": "dark"}


def ink_of(path: Path) -> np.ndarray | None:
    try:
        return find_foreground(decode(path), detail=DETAIL).ink
    except NoShapeError:
        return None


def same(a: np.ndarray | None, b: np.ndarray | None) -> bool:
    return a is b if a is None or b is None else np.array_equal(a, b)


def overlap(a: np.ndarray, b: np.ndarray) -> float:
    """Intersection over union, with each ink's own box stretched to one square."""

    def square(ink: np.ndarray) -> np.ndarray:
        ys, xs = np.nonzero(ink > 127)
        box = (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1)
        image = Image.fromarray(ink).resize((96, 96), Image.Resampling.BILINEAR, box)
        return np.asarray(image) > 127

    first, second = square(a), square(b)
    return (first & second).sum() / (first | second).sum()


def assumed_polarity(pictures):
    """What a first build would assume of these pictures."""
    return settle(Settings.asked(), pictures).assumed_polarity


def decided(picture: Picture, assumed: str | None) -> str | None:
    try:
        return find_foreground(picture, detail=DETAIL, assumed=assumed).polarity
    except NoShapeError:
        return None


def negative(picture: Picture) -> Picture:
    return replace(picture, pixels=255 - np.asarray(picture.pixels), in_full=None)


def report_polarity(data: Path, sample: int | None) -> None:
    print("Images with the wrong polarity or no shape. Mixed: every second image is a negative.")
    print("Opposite: a negative as the query, with the collection's polarity assumed.\n")
    print(
        "| set | images | chosen | wrong | chosen if mixed | wrong if mixed | wrong if opposite |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, truth in TRUE_POLARITY.items():
        paths = sorted((data / name).glob("*/*"))
        random.Random(0).shuffle(paths)
        paths = paths[:sample]
        chosen = assumed_polarity(map(decode, paths[:200]))
        mixed = assumed_polarity(
            negative(p) if i % 2 else p for i, p in enumerate(map(decode, paths[:200]))
        )
        wrong: Counter[str] = Counter()
        for i, picture in enumerate(map(decode, paths)):
            inverse = negative(picture)
            member, expected = (inverse, OPPOSITE[truth]) if i % 2 else (picture, truth)
            wrong["own"] += decided(picture, chosen) != truth
            wrong["mixed"] += decided(member, mixed) != expected
            wrong["opposite"] += decided(inverse, chosen) != OPPOSITE[truth]
        own, in_mixed, opposite = (f"{n} ({n / len(paths):.2%})" for n in wrong.values())
        print(f"| {name} | {len(paths):,} | {chosen} | {own} | {mixed} | {in_mixed} | {opposite} |")


def report_formats(folder: Path) -> None:
    inks = {path.name: ink_of(path) for path in sorted(folder.glob("*/*"))}
    blank = sum(ink is None for ink in inks.values())
    print(f"\nformats: {len(inks)} files, {len(inks) - blank} with a shape, {blank} with none")
    pairs = [(name, f"{name[:3]}n{name[4:]}") for name in inks if name[3] == "i"]
    twins = [same(inks[a], inks[b]) for a, b in pairs if b in inks]
    print(f"interlaced twins with the same ink: {sum(twins)} of {len(twins)}")
    turned = [
        overlap(ink, inks[f"{name.split('_')[0]}_1.jpg"])
        for name, ink in inks.items()
        if name.endswith(".jpg")
    ]
    print(f"EXIF orientations, least overlap with the upright photograph: {min(turned):.2f}")


def report_icons(folder: Path) -> None:
    twins, coloured = [], []
    for logo in sorted(path for path in folder.iterdir() if path.is_dir()):
        black, white = logo / "black.png", logo / "white.png"
        if same(*(np.asarray(Image.open(p).convert("RGBA"))[..., 3] for p in (black, white))):
            twins.append(same(ink_of(black), ink_of(white)))
        coloured += [overlap(ink_of(black), ink_of(logo / f"{s}.png")) for s in ("color", "icon")]
    print(
        f"\nicons, black and white of equal alpha with the same ink: {sum(twins)} of {len(twins)}"
    )
    close = sum(share > 0.9 for share in coloured)
    print(f"coloured styles that overlap the black one by over 0.9: {close} of {len(coloured)}")


def report_inputs(folder: Path) -> None:
    reference = ink_of(folder / "reference.png")
    print("\noverlap with the reference drawing")
    for path in sorted((folder / "same-shape").iterdir()):
        ink = ink_of(path)
        print(f"  {0 if ink is None else overlap(reference, ink):.3f}  {path.name}")
    for path in sorted((folder / "refused").iterdir()):
        try:
            find_foreground(decode(path), detail=DETAIL)
        except ImageError as error:
            print(f"{path.name}: {error}")
        else:
            print(f"{path.name}: NOT REFUSED")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--inputs", type=Path)
    parser.add_argument("--sample", type=int, help="use at most this many images of each set")
    arguments = parser.parse_args()
    report_polarity(arguments.data, arguments.sample)
    report_formats(arguments.data / "formats")
    report_icons(arguments.data / "icons")
    if arguments.inputs:
        report_inputs(arguments.inputs)


if __name__ == "__main__":
    main()
