"""Draw the guides' pictures, from the reports that `guides.py` left in WORK and a synthetic sheet.

    python benchmarks/guide_pictures.py WORK

It needs the `test` extra, and `chromium` on PATH.
"""

import argparse
import io
import shutil
from pathlib import Path

import numpy as np
from guide_stand_ins import draw_sheet
from PIL import Image
from playwright.sync_api import sync_playwright

from retrieval.pictures import inspect

DOCS = Path(__file__).parent.parent / "docs"
COLOURS = 64
# A picture's report, the window's width, and the last element to show of the panel that holds it.
SHOTS = {
    "icons": ("icons/hits.html", 900, "ol.matches > li >> nth=1"),
    "evaluation": ("evaluating/report.html", 800, "details[open] ol.ranking >> nth=0"),
}
MARGIN = 8
SHEET = (136, 412, 1936, 1808)  # its place in the picture that `inspect` draws


def screenshot(browser, report, width, selector):
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    page.set_content(report.read_text("utf-8"))
    last = page.locator(selector)
    panel, end = last.locator("xpath=ancestor::section").bounding_box(), last.bounding_box()
    clip = panel | {"height": end["y"] + end["height"] + MARGIN - panel["y"]}
    return Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True)))


def specimens(work):
    draw_sheet(np.random.default_rng(1)).save(sheet := work / "synthetic-sheet.png")
    inspect(sheet, preset="silhouette").save(found := work / "synthetic-found.png")
    return Image.open(found).crop(SHEET).reduce(2)


def save(image, name):
    file = DOCS / f"{name}.png"
    colours = image.convert("RGB").quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=2)
    colours.save(file, optimize=True)
    print(f"{file}: {file.stat().st_size:,} bytes")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    work = parser.parse_args().work
    save(specimens(work), "specimens")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"],
        )
        for name, (report, *how) in SHOTS.items():
            save(screenshot(browser, work / report, *how), name)


if __name__ == "__main__":
    main()
