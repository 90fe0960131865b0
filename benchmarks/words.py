"""Word spotting beside HOG and Tesseract: with boxes given, and on bare pages.

DATA holds SET/pages and SET/words.csv. Every box whose label occurs twice is a query. On bare
pages, each method gets the same random `--queries` of them. Tesseract and its models for
`--languages` must be installed; `--languages none` leaves it out.
"""

import csv
import os
import subprocess
import unicodedata
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from difflib import SequenceMatcher
from functools import cache, partial
from itertools import chain, repeat

import numpy as np
from harness import SHAPEMOVER, arguments, fresh, print_table, run, timed
from PIL import Image, ImageOps
from scipy import ndimage
from skimage.feature import hog

from indexer.region import overlap
from retrieval import Index
from retrieval.evaluation.metrics import average_precision

CANVAS, CELL = (160, 56), 8
OVERLAPS = (0.25, 0.5)
TEXT_HITS = 300  # words that are less like the query than this many others add next to nothing


def true_words(folder):
    """The page's name, box and label of each word."""
    with (folder / "words.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    sides = ("x", "y", "width", "height")
    return [(row["path"], tuple(int(row[side]) for side in sides), row["label"]) for row in rows]


def queries_among(words):
    counts = Counter(label for *_, label in words)
    return [at for at, (*_, label) in enumerate(words) if label and counts[label] > 1]


def hog_map(folder, words):
    """HOG of each box's grey pixels, stretched to one size, by cosine after taking out the mean."""
    page = cache(lambda name: Image.open(folder / "pages" / name).convert("L"))

    def features(name, box, _):
        x, y, width, height = box
        word = ImageOps.autocontrast(page(name).crop((x, y, x + width, y + height)))
        levels = ndimage.gaussian_filter(np.asarray(word.resize(CANVAS), float), 1.5)
        return hog(levels.clip(max=np.median(levels)), 9, (CELL, CELL), (2, 2))

    vectors = np.array([features(*word) for word in words], np.float32)
    vectors -= vectors.mean(0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    likeness, labels, precisions = vectors @ vectors.T, np.array([w[2] for w in words]), []
    for at in queries_among(words):
        order = np.argsort(-likeness[at])
        hits = labels[order[order != at]] == labels[at]
        precisions.append(average_precision(hits, hits.sum()))
    return float(np.mean(precisions))


def read_by_tesseract(pages, language):
    """Each word that it reads, as `true_words` gives them. One process a core is its quickest."""

    def read(page):
        command = ["tesseract", page, "-", "-l", language, "-c", "tessedit_create_tsv=1"]
        one_thread = os.environ | {"OMP_THREAD_LIMIT": "1"}
        lines = subprocess.run(command, capture_output=True, text=True, check=True, env=one_thread)
        rows = [line.split("\t") for line in lines.stdout.splitlines()[1:]]
        return [(page.name, tuple(map(int, r[6:10])), plain(r[11])) for r in rows if plain(r[11])]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return [word for words in pool.map(read, pages) for word in words]


def plain(text):
    """Letters and digits alone, in lower case, without accents and with a long s as an s."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def text_search_map(words, queries, read, least):
    """Each query is its true label, typed; words are ranked by how like it their text is."""
    by_label = defaultdict(list)
    for word in words:
        by_label[word[2]].append(word)

    @cache
    def ranked(label):
        matcher = SequenceMatcher(b=plain(label), autojunk=False)
        likeness = {
            text: matcher.set_seq1(text) or matcher.ratio() for text in {w[2] for w in read}
        }
        return sorted(read, key=lambda word: -likeness[word[2]])[:TEXT_HITS]

    def fits(hit, word, share):
        return hit[0] == word[0] and overlap(hit[1], word[1]) >= share

    precisions = []
    for query in (words[at] for at in queries):
        left, hits = [word for word in by_label[query[2]] if word is not query], []
        for hit in (hit for hit in ranked(query[2]) if not fits(hit, query, OVERLAPS[0])):
            claimed = next((word for word in left if fits(hit, word, least)), None)
            left = [word for word in left if word is not claimed]
            hits.append(claimed is not None)
        precisions.append(average_precision(np.array(hits), len(by_label[query[2]]) - 1))
    return float(np.mean(precisions))


def with_boxes(folder, place):
    truth = folder / "words.csv"
    index = Index.build(folder / "pages", place, labels=truth, preset="words", prototypes=False)
    yield "shapemover", index.evaluate(full_map=True)[0].map
    yield "HOG", hog_map(folder, true_words(folder))


def on_bare_pages(folder, place, language, count, diffuse):
    words, pages = true_words(folder), sorted((folder / "pages").iterdir())
    took = run(*SHAPEMOVER, "index", folder / "pages", "--index", place, "--split", "words")
    index = Index.open(place)
    scored = partial(index.evaluate, truth=folder / "words.csv", sample=count)
    scores = [scored(overlap=least)[0].map for least in OVERLAPS]
    size = index.info().bytes / len(pages) / 1e6
    yield "shapemover", *scores, f"{len(pages) / took.seconds:.2f}", f"{size:.1f}"
    if diffuse:
        yield "with --diffuse", scored(diffuse=True)[0].map
    if language != "none":
        read, seconds = timed(read_by_tesseract, pages, language)
        queries = np.random.default_rng(0).permutation(queries_among(words))[:count]
        scores = [text_search_map(words, queries, read, least) for least in OVERLAPS]
        yield "Tesseract", *scores, f"{len(pages) / seconds:.2f}"


def rows(given):
    for name, language in zip(given.sets, chain(given.languages, repeat("none")), strict=False):
        folder, place = given.data / name, given.work / "words"
        if "boxes" in given.jobs:
            yield from ((name, "boxes given", *row) for row in with_boxes(folder, fresh(place)))
        if "bare" in given.jobs:
            options = language, given.queries, "diffuse" in given.jobs
            found = on_bare_pages(folder, fresh(place), *options)
            yield from ((name, "bare pages", *row) for row in found)


if __name__ == "__main__":
    asked = arguments(
        __doc__,
        sets=["washington", "greek", "fraktur"],
        languages=["eng", "ell", "frk"],
        jobs=["boxes", "bare", "diffuse"],
        queries=400,
    )
    header = ["set", "job", "method", "MAP", "at overlap 0.5", "pages a second", "MB a page"]
    print_table(header, rows(asked))
