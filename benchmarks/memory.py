"""The peak memory of reading and segmenting one page in each format, beside its estimate.

    python benchmarks/memory.py FOLDER

The pages are written to FOLDER and kept for the next run. Linux only.
"""

import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import tifffile
from PIL import Image, ImageDraw

from indexer.reading.decode import decode
from indexer.reading.memory import memory_needed
from indexer.segmentation.foreground import find_foreground

SIDE, WARM_UP_SIDE = 3500, 1200
QUICK_HEIC = {"preset": "ultrafast"}


def deep(page):
    return np.asarray(page) * np.uint16(16)


def animated(page, path, **options):
    page.save(path, save_all=True, append_images=[page.rotate(90)], **options)


WRITERS = {
    "grey.png": lambda page, path: page.convert("L").save(path, compress_level=1),
    "colour.png": lambda page, path: page.save(path, compress_level=1),
    "colour12.png": lambda page, path: cv2.imwrite(str(path), deep(page)),
    "progressive.jpg": lambda page, path: page.save(path, progressive=True, subsampling=0),
    "cmyk.jpg": lambda page, path: page.convert("CMYK").save(path),
    "animated.gif": lambda page, path: animated(page.convert("L"), path),
    "lossy.webp": lambda page, path: page.save(path, method=0),
    "lossless.webp": lambda page, path: page.save(path, lossless=True, method=0, quality=0),
    "animated.webp": lambda page, path: animated(page, path, method=0),
    "grey.jp2": lambda page, path: page.convert("L").save(path),
    "colour.jp2": lambda page, path: page.save(path),
    "colour.avif": lambda page, path: page.save(path, speed=10),
    "alpha.avif": lambda page, path: Image.merge("RGBA", [*page.split(), page.convert("L")]).save(
        path, speed=10, subsampling="4:4:4"
    ),
    "colour.heic": lambda page, path: pillow_heif.from_pillow(page).save(
        path, enc_params=QUICK_HEIC
    ),
    "deep.heic": lambda page, path: pillow_heif.from_bytes(
        "RGB;16", page.size, (deep(page) * 16).tobytes()
    ).save(path, chroma=444, enc_params=QUICK_HEIC),
    "bilevel.pdf": lambda page, path: page.convert("1", dither=0).save(path, resolution=300),
    "colour.pdf": lambda page, path: page.save(path, resolution=300),
    "fax.tif": lambda page, path: page.convert("1", dither=0).save(path, compression="group4"),
    "grey16.tif": lambda page, path: tifffile.imwrite(path, deep(page)[..., 0]),
    "colour16.tif": lambda page, path: tifffile.imwrite(path, deep(page), compression="zlib"),
    "float64.tif": lambda page, path: tifffile.imwrite(path, np.asarray(page)[..., 0] / 255),
}


def drawn(side):
    page = Image.new("RGB", (side, side), (250, 244, 230))
    box = (side // 8, side // 4, side * 7 // 8, side * 3 // 4)
    ImageDraw.Draw(page).ellipse(box, outline=(20, 30, 90), width=side // 40)
    return page


def status(name):
    return 1024 * int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def peak(warm_up, path):
    """The bytes that `path` adds to this process, once a smaller file has loaded the code."""
    find_foreground(decode(warm_up, whole=True), detail=128)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    find_foreground(decode(path, whole=True), detail=128)
    return status("VmHWM") - before


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    print("| file | measured, bytes a pixel | estimated |\n|---|---|---|")
    for name, write in WRITERS.items():
        paths = [folder / f"{side}-{name}" for side in (WARM_UP_SIDE, SIDE)]
        for side, path in zip((WARM_UP_SIDE, SIDE), paths, strict=True):
            if not path.exists():
                write(drawn(side), path)
        measured = int(subprocess.check_output([sys.executable, __file__, *paths]))
        print(f"| {name} | {measured / SIDE**2:.1f} | {memory_needed(paths[1]) / SIDE**2:.1f} |")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(peak(*sys.argv[1:]))
    else:
        main(Path(sys.argv[1]))
