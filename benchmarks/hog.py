"""The strongest simple peer: HOG features in a flat FAISS index, extracted on every core.

python benchmarks/hog.py FOLDER FILE
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.feature import hog

CANVAS, FILL, INK_LEVEL = 48, 0.85, 0.4


def grey(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("L"))


def has_light_background(paths):
    """Judged by the borders of some fifty images."""
    sample = map(grey, paths[:: len(paths) // 50 + 1])
    return np.mean([np.concatenate([*a[[0, -1]], *a.T[[0, -1]]]).mean() for a in sample]) > 127


def features(path, light_background=True):
    """Crop to the ink, even out half of the aspect ratio, blur, and take the HOG."""
    ink = ~grey(path) if light_background else grey(path)
    box = Image.fromarray(ink > INK_LEVEL * ink.max()).getbbox()
    glyph = Image.fromarray(ink).crop(box)
    size = [max(round(FILL * CANVAS * (side / max(glyph.size)) ** 0.5), 1) for side in glyph.size]
    canvas = Image.new("L", (CANVAS, CANVAS))
    canvas.paste(glyph.resize(size, Image.Resampling.BILINEAR), [(CANVAS - s) // 2 for s in size])
    blurred = ndimage.gaussian_filter(np.asarray(canvas) / 255, 1)
    return hog(blurred, 9, (8, 8), (2, 2)).astype(np.float32)


def all_features(paths):
    describe = partial(features, light_background=has_light_background(paths))
    with ProcessPoolExecutor() as pool:
        return np.array(list(pool.map(describe, paths, chunksize=128)))


def main(images, file):
    vectors = all_features(sorted(Path(images).rglob("*.png"), key=str))

    import faiss  # after the workers are forked

    index = faiss.IndexFlatL2(vectors.shape[1])
    index.add(vectors)
    faiss.write_index(index, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
