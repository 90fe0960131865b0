"""The page under use: from a key or a stroke to the screen, many clients, thin strokes on mnist.

`--parts` chooses among labelling, latency, load and strokes. Each starts its own server on
127.0.0.1. The browser is the `chromium` on PATH. The clients keep on for `--seconds`, and each
digit is drawn `--rounds` times.
"""

import random
import re
import shutil
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil
from harness import SHAPEMOVER, arguments, fresh, print_table
from PIL import Image
from playwright.sync_api import Page, sync_playwright
from scipy.interpolate import make_interp_spline

from retrieval import Index
from retrieval.demo.glyphs import GLYPHS

CLIENTS = 8
CHROMIUM_OPTIONS = [
    "--disable-gpu",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
SHEET, CELL, COLUMNS, ROWS = (2480, 3508), (96, 86), 25, 40  # A4 at 300 dpi, with 1,000 digits
STROKE_POINTS = 3  # mouse positions for each point of a stroke
# Strokes through points in a box of 10 by 10, as in GLYPHS, which has the other digits.
# fmt: off
DIGITS = {name: strokes for name, strokes in GLYPHS.items() if name.isdigit()} | {
    "0": (((5, 0), (2.7, 1.8), (2, 5), (2.8, 8.4), (5, 10), (7.3, 8.2), (8, 5), (7.2, 1.6),
           (5, 0)),),
    "1": (((5.4, 0), (5, 5), (4.6, 10)),),
    "5": (((7.8, 0), (3, 0.2)), ((3, 0.2), (2.6, 4.4)),
          ((2.6, 4.4), (5.4, 3.9), (7.7, 6.8), (5.2, 9.9), (2, 8.9))),
    "7": (((1.8, 0.3), (8, 0)), ((8, 0), (5.8, 5), (4.2, 10))),
}
# fmt: on

# Times each stroke from its pointerup event until the frame that shows every thumbnail is drawn.
STOPWATCH = """() => addEventListener("pointerup", ({timeStamp}) => {
  const hits = document.getElementById("hits");
  window.shown = new Promise((done, fail) => {
    setTimeout(() => fail(new Error("no hits within 10 s")), 10000);
    new MutationObserver(async (_, observer) => {
      observer.disconnect();
      await Promise.all([...hits.querySelectorAll("img")].map((image) => image.decode()));
      requestAnimationFrame(() => setTimeout(() => done({
        milliseconds: performance.now() - timeStamp,
        labels: [...hits.querySelectorAll(".name")].map((name) => name.textContent),
      })));
    }).observe(hits, {childList: true});
  });
}, true)"""
# Times the next key until the frame in which a value has changed and the images in sight are whole.
KEY_WATCH = """() => void (window.shown = new Promise((done) => {
  const text = (id) => document.getElementById(id).textContent;
  const first = (selector) => document.querySelector(selector);
  const whole = (image) => image.complete || !image.checkVisibility()
    || image.getBoundingClientRect().top > innerHeight;
  addEventListener("keydown", ({timeStamp}) => {
    const value = () => %s, before = value();
    const ready = () => value() !== before && [...document.images].every(whole)
      && ![...document.querySelectorAll("[aria-busy=true]")].some((one) => one.checkVisibility());
    const look = () => ready()
      ? setTimeout(() => done(performance.now() - timeStamp)) : requestAnimationFrame(look);
    requestAnimationFrame(look);
  }, {capture: true, once: true});
}))"""


@contextmanager
def serving(images: Path, indexes: Path, **options) -> Iterator[tuple[str, psutil.Process, int]]:
    """A server of `images`: its address, its process and the number of images."""
    index = Index.build(images, fresh(indexes / "web-index"), **options)
    command = [*SHAPEMOVER, "serve", "--edit", "--port", "0"]
    with subprocess.Popen(
        [*command, "--index", index.folder.path], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())
            if not address:
                sys.exit("the server did not start")
            yield address[0], psutil.Process(server.pid), len(index)
        finally:
            server.terminate()


@contextmanager
def browsing(url: str) -> Iterator[Page]:
    chromium = shutil.which("chromium") or sys.exit("there is no chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_OPTIONS)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.goto(url)
        page.locator("#summary", has_text="items").wait_for()
        page.evaluate(STOPWATCH)
        page.wait_for_timeout(1000)  # the browser itself is still starting
        yield page
        browser.close()


def handwritten(digit: str, rng: np.random.Generator) -> list[np.ndarray]:
    """One writing of a digit, shaky and slanted, as paths in the unit square."""
    stretch, slant, tilt = rng.normal(size=3).clip(-2, 2) * (0.12, 0.15, 0.06)
    hand = np.array([[np.exp(stretch), tilt], [slant - tilt, 1]]) * rng.uniform(0.05, 0.07)
    paths = []
    for stroke in DIGITS[digit]:
        knots = np.array(stroke) + rng.normal(0, 0.15, (len(stroke), 2))
        curve = make_interp_spline(np.linspace(0, 1, len(knots)), knots, k=min(len(knots) - 1, 3))
        paths.append((curve(np.linspace(0, 1, STROKE_POINTS * len(knots))) - 5) @ hand + 0.5)
    return paths


def draw(page: Page, paths: list[np.ndarray]) -> list[dict]:
    """Draw on the cleared pad with the mouse. Return what the stopwatch saw after each stroke."""
    page.keyboard.press("Escape")
    pad, seen = page.locator("#pad").bounding_box(), []
    for path in paths:
        first, *others = (path * pad["width"] + (pad["x"], pad["y"])).tolist()
        page.mouse.move(*first)
        page.mouse.down()
        for point in others:
            page.mouse.move(*point)
        page.mouse.up()
        seen.append(page.evaluate("window.shown"))
    return seen


def report_latency(images: Path, indexes: Path, rounds: int) -> None:
    rng = np.random.default_rng(0)
    with serving(images, indexes) as (url, _, count), browsing(url) as page:
        digits = sorted(DIGITS) * rounds
        seen = [stroke for digit in digits for stroke in draw(page, handwritten(digit, rng))]
    times = [stroke["milliseconds"] for stroke in seen]
    figures = (times[0], *np.percentile(times, [50, 95, 100]))
    print("\nFrom the end of a stroke until its hits and their thumbnails are on screen, in ms.\n")
    header = ["set", "images", "strokes", "fewest hits"]
    row = [images.name, f"{count:,}", len(times), min(len(stroke["labels"]) for stroke in seen)]
    print_table(
        [*header, "first", "median", "95th percentile", "slowest"],
        [row + [f"{figure:.0f}" for figure in figures]],
    )


def write_sheets(images: Path, folder: Path) -> Path:
    """Paste a set's images onto scanned sheets. Return their label file, which labels half."""
    files = sorted(images.glob("*/*"))
    random.Random(0).shuffle(files)
    (folder / "scans").mkdir(parents=True)
    rows = ["path,x,y,width,height,label"]
    for start in range(0, len(files), COLUMNS * ROWS):
        name, sheet = f"{start // (COLUMNS * ROWS) + 1}.jpg", Image.new("L", SHEET, 255)
        for at, file in enumerate(files[start : start + COLUMNS * ROWS]):
            x, y = 40 + at % COLUMNS * CELL[0], 30 + at // COLUMNS * CELL[1]
            with Image.open(file) as image:
                sheet.paste(image.convert("L"), (x + 6, y + 6))
                label = file.parent.name if at % 2 else ""
                rows.append(f"{name},{x},{y},{image.width + 12},{image.height + 12},{label}")
        sheet.save(folder / "scans" / name, quality=90)
    (folder / "boxes.csv").write_text("\n".join(rows))
    return folder / "boxes.csv"


def timed_key(page: Page, key: str, changing: str) -> float:
    """The milliseconds from a key until a JavaScript expression has changed and all is shown."""
    page.wait_for_timeout(300)  # as a quick person would
    page.evaluate(KEY_WATCH % changing)
    page.keyboard.press(key)
    return page.evaluate("window.shown")


def report_labelling(images: Path, indexes: Path, rounds: int) -> None:
    labels, times = write_sheets(images, fresh(indexes / "web-sheets")), defaultdict(list)
    options = {"labels": labels, "preset": "handwriting"}
    with (
        serving(labels.with_name("scans"), indexes, **options) as (url, _, count),
        browsing(url) as page,
    ):
        page.goto(f"{url}#page?id=1")
        page.locator("#sheet[aria-busy=false]").wait_for()
        for turn in range(3 * rounds):
            times["search from an item"].append(timed_key(page, "Enter", "first('#hits li')"))
            for key in ("h", "a", "l", *f"new{turn}"):
                page.keyboard.press(key)
            times["label its 12 hits"].append(timed_key(page, "Enter", "text('hits')"))
            page.keyboard.press("h")
            turning = "n" if turn // 15 % 2 == 0 else "p"
            times["turn a scanned page"].append(
                timed_key(page, turning, "first('#sheet').dataset.page")
            )
        page.goto(f"{url}#images")
        page.locator("#listing li").first.wait_for()
        for _ in range(3 * rounds):
            times["turn a page of the list"].append(timed_key(page, "n", "text('pager-place')"))
    print(f"\nFrom a key until its outcome is on screen, among {count:,} items on sheets, in ms.\n")
    print_table(
        ["action", "times", "first", "median", "slowest"],
        [
            [name, len(ms), *(round(f) for f in (ms[0], np.median(ms), max(ms)))]
            for name, ms in times.items()
        ],
    )


def client(url: str, files: list[Path], until: float, seed: int) -> tuple[list[float], Counter]:
    """Search, open a hit, search from it and browse, without pause. Return times and outcomes."""
    rng, times, outcomes = random.Random(seed), [], Counter()
    with httpx.Client(base_url=url, trust_env=False, timeout=10) as session:

        def ask(method: str, path: str, content: bytes | None = None, **values: object) -> object:
            started = time.perf_counter()
            response = session.request(method, path, content=content, params=values or None)
            times.append(time.perf_counter() - started)
            response.raise_for_status()
            return response

        while time.monotonic() < until:
            file = rng.choice(files).read_bytes()
            try:
                hits = ask("POST", "/api/search", file, k=12, inline=True).json()["hits"]
                hit = rng.choice(hits)
                ask("POST", "/api/match", file, hit=hit["id"])
                ask("POST", "/api/search", image=hit["id"], label=hit["label"])
                listed = ask("GET", "/api/images", label=hit["label"], limit=48).json()["images"]
                ask("GET", rng.choice(listed)["thumbnail"])
                # Every query is an indexed file, so any other distance is another client's answer.
                outcomes["right" if hits[0]["distance"] < 1e-4 else "wrong"] += 1
            except httpx.HTTPError as error:
                outcomes["error"] += 1
                print(error, file=sys.stderr)
    return times, outcomes


def report_load(images: Path, indexes: Path, seconds: float) -> None:
    files = sorted(images.glob("*/*"))
    with serving(images, indexes) as (url, server, _), ThreadPoolExecutor(CLIENTS) as pool:
        until = time.monotonic() + seconds
        running = [pool.submit(client, url, files, until, seed) for seed in range(CLIENTS)]
        memory = [server.memory_info().rss]
        for _ in range(4):
            time.sleep(seconds / 4)
            memory.append(server.memory_info().rss)
        times, outcomes = zip(*(future.result() for future in running), strict=True)
    every, total = np.concatenate(times) * 1000, sum(outcomes, Counter())
    print(f"\n{CLIENTS} clients at once for {seconds:g} s on {images.name}.\n")
    columns = {
        "requests": f"{len(every):,}",
        "a second": round(len(every) / seconds),
        "errors": total["error"],
        "wrong answers": total["wrong"],
        "median ms": round(np.median(every)),
        "99th percentile": round(np.percentile(every, 99)),
        "resident MB at the start, and after each quarter": ", ".join(
            f"{size / 1e6:.0f}" for size in memory
        ),
    }
    print_table(list(columns), [columns.values()])


def report_strokes(images: Path, indexes: Path, rounds: int) -> None:
    rng, digits = np.random.default_rng(1), sorted(DIGITS)
    with serving(images, indexes) as (url, _, _), browsing(url) as page:
        found = [
            [draw(page, handwritten(digit, rng))[-1]["labels"][:10] for _ in range(rounds)]
            for digit in digits
        ]
    right = np.array(found) == np.array(digits)[:, None, None]
    print(f"\nDigits drawn with the fine pen, {rounds} times each, against {images.name}.\n")
    rows = (
        [name, *(f"{share:.0%}" for share in (*shares.mean(1), shares.mean()))]
        for name, shares in (("first hit right", right[..., 0]), ("top 10 right", right.mean(2)))
    )
    print_table(["digit", *digits, "all"], rows)


def main() -> None:
    given = arguments(
        __doc__, parts=("labelling", "latency", "load", "strokes"), seconds=60.0, rounds=5
    )
    for part, report, name, amount in (
        ("labelling", report_labelling, "persian-digits", given.rounds),
        ("latency", report_latency, "persian-digits", given.rounds),
        ("load", report_load, "persian-digits", given.seconds),
        ("strokes", report_strokes, "mnist", given.rounds),
    ):
        if part in given.parts:
            report(given.data / name, given.work, amount)


if __name__ == "__main__":
    main()
