"""Icons and emoji: does a name drawn by one family find its namesake in another?

python benchmarks/icons.py DATA [--peers hog dinov2] [--queries emoji lucide ...]

DATA holds icon-sets/, emoji/ and icons/. DINOv2 needs `pip install '.[peers]'`. With only some of
the `--queries`, only the first table is printed.
"""

import time
from functools import cache

import artwork_styles as styles
import numpy as np
from harness import arguments, fresh, print_table
from hog import CANVAS, FILL
from PIL import Image
from scipy import ndimage
from skimage.feature import hog

from indexer.pipeline.extraction import stored_shape
from indexer.pipeline.parts import PageParts
from indexer.reading.decode import decode
from retrieval import Index

TABLER, TWITTER = "icon-sets/tabler", "emoji/twitter"
FAMILIES = ("lucide", "bootstrap", "tabler-filled", "fa-solid")
SEARCHES = {family: (f"icon-sets/{family}", TABLER) for family in FAMILIES}
SEARCHES["emoji"] = ("emoji/google", TWITTER)
GROUNDS = (styles.on_white, styles.on_dark, styles.as_jpeg, styles.on_tile)
RESTYLINGS = {
    "icon-sets/lucide": (*GROUNDS, styles.bold, styles.filled),
    "emoji/google": (*GROUNDS, styles.recoloured, styles.sketched),
}
DINO_SIDE, DINO_GRID, DINO_BATCH = 224, 4, 16


@cache
def drawings(folder):
    """The names and RGBA images in a folder."""
    files = sorted(folder.glob("*/*"))
    return np.array([file.parent.name for file in files]), [decode(file).pixels for file in files]


def centred(image, side, evened):
    """Cropped, and centred on white. `evened` is the power to which its proportions are kept."""
    image = image.crop(image.getbbox())
    size = [max(round(FILL * side * (n / max(image.size)) ** evened), 1) for n in image.size]
    image = image.resize(size, Image.Resampling.BILINEAR)
    canvas = Image.new("RGB", (side, side), "white")
    canvas.paste(image, [(side - n) // 2 for n in size], image)
    return canvas


def hog_vectors(images):
    greys = (np.asarray(centred(image, CANVAS, 0.5).convert("L")) / 255 for image in images)
    return {"HOG": np.array([hog(ndimage.gaussian_filter(g, 1), 9, (8, 8), (2, 2)) for g in greys])}


@cache
def dinov2():
    from transformers import AutoModel

    return AutoModel.from_pretrained("facebook/dinov2-small")


def dinov2_vectors(images):
    import torch
    from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

    model, classes, grids = dinov2(), [], []
    for start in range(0, len(images), DINO_BATCH):
        pixels = np.array([centred(one, DINO_SIDE, 1) for one in images[start:][:DINO_BATCH]]) / 255
        pixels = torch.from_numpy((pixels - IMAGENET_DEFAULT_MEAN) / IMAGENET_DEFAULT_STD)
        with torch.no_grad():
            tokens = model(pixels.float().permute(0, 3, 1, 2)).last_hidden_state
        patches = tokens[:, 1:].mT.unflatten(2, (DINO_SIDE // model.config.patch_size, -1))
        classes.append(tokens[:, 0].numpy())
        grids.append(torch.nn.functional.adaptive_avg_pool2d(patches, DINO_GRID).flatten(1).numpy())
    return {"DINOv2, class token": np.vstack(classes), "DINOv2, patches": np.vstack(grids)}


PEERS = {"hog": hog_vectors, "dinov2": dinov2_vectors}


def peer_rows(data, searches, describe):
    """The first hit by cosine, after taking out the collection's mean."""
    vectors, rows = cache(lambda folder: describe(drawings(data / folder)[1])), {}
    for queries, collection in searches:
        for name, indexed in vectors(collection).items():
            mean = indexed.mean(axis=0)
            unit = (indexed - mean) / np.linalg.norm(indexed - mean, axis=1, keepdims=True)
            first = ((vectors(queries)[name] - mean) @ unit.T).argmax(axis=1)
            right = drawings(data / collection)[0][first] == drawings(data / queries)[0]
            rows.setdefault(name, []).append(right.mean())
    return [(name, *scores) for name, scores in rows.items()]


def right_hits(index, names, images):
    """(queries, 10): which hits have their query's name."""
    found = index.query_many(images)
    return np.array([[hit.label for hit in hits] for hits in found]) == names[:, None]


def artwork_rows(data, searches, index_of):
    right = [right_hits(index_of(among), *drawings(data / asked)) for asked, among in searches]
    yield "artwork", *(each[:, 0].mean() for each in right)
    yield "in the first ten", *(each.any(axis=1).mean() for each in right)
    yield "`rerank`'s recall", *(recall(index_of(b), drawings(data / a)[1]) for a, b in searches)


def recall(index, images):
    """The share of the exact first ten that `rerank` finds."""
    quick, exact = (index.query_many(images, method=method) for method in ("rerank", "exact"))
    pairs = zip(quick, exact, strict=True)
    return np.mean(
        [hit.distance <= true[-1].distance + 1e-6 for hits, true in pairs for hit in hits]
    )


def restyled_rows(data, index_of):
    rng = np.random.default_rng(0)
    for folder, restylings in RESTYLINGS.items():
        names, images = drawings(data / folder)
        for style in restylings:
            copies = [Image.fromarray(style(np.array(image), rng)) for image in images]
            yield folder, style.__name__, right_hits(index_of(folder), names, copies)[:, 0].mean()


def tiled_rows(data, work):
    """The other way round: bare marks are sought in a collection that is all on tiles."""
    names, images = drawings(data / "icon-sets/lucide")
    rng, source = np.random.default_rng(0), fresh(work / "tiles")
    for name, image in zip(names, images, strict=True):
        (source / name).mkdir(parents=True)
        Image.fromarray(styles.on_tile(np.array(image), rng)).save(source / name / "tile.png")
    for frames in ("auto", "drop"):
        directory = fresh(work / "tiles-index")
        index = Index.build(source, directory, preset="artwork", frames=frames, prototypes=False)
        yield frames, right_hits(index, names, images)[:, 0].mean()


def identical_pairs(index):
    """The names of the items that lie at distance 0 from another."""
    members = index.members()
    found = index.query_many([index.stored_shape(member.id) for member in members], k=2)
    return sorted({tuple(sorted(h.label for h in hits)) for hits in found if not hits[1].distance})


def milliseconds(folder, settings):
    """The processor's time to render an SVG, and to make its ink and Shape."""
    files, started = sorted(folder.glob("*/*")), time.process_time()
    pictures, rendered = [decode(file) for file in files], time.process_time()
    for picture in pictures:
        stored_shape(PageParts(picture, settings).foreground().ink, settings)
    return 1000 * np.diff([started, rendered, time.process_time()]) / len(files)


def main():
    given = arguments(__doc__, peers=["hog"], queries=list(SEARCHES))
    data, searches = given.data, [SEARCHES[name] for name in given.queries]

    @cache
    def index_of(folder, preset="artwork"):
        directory = fresh(given.work / f"{preset}-{folder.replace('/', '-')}")
        return Index.build(data / folder, directory, preset=preset, prototypes=False)

    peers = [row for peer in given.peers for row in peer_rows(data, searches, PEERS[peer])]
    print_table(["first hit", *given.queries], [*peers, *artwork_rows(data, searches, index_of)])
    if len(searches) < len(SEARCHES):
        return
    print_table(["collection", "copy", "finds its original"], restyled_rows(data, index_of))
    print_table(["frames", "a bare mark finds its tile"], tiled_rows(data, given.work))
    presets = ("artwork", "handwriting", "silhouette")
    rows = ((preset, index_of("icons", preset).evaluate()[0].map_at_k) for preset in presets)
    print_table(["icons", "MAP@10"], rows)
    print("Emoji at distance 0:", identical_pairs(index_of(TWITTER)))
    times = milliseconds(data / "icon-sets/lucide", index_of(TABLER).snapshot.settings)
    print("Rendering {:.2f} ms; ink and Shape {:.2f} ms".format(*times))


if __name__ == "__main__":
    main()
