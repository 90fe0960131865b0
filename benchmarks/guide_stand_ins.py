"""Small synthetic sets with the layout of the real ones, and every file that a guide names."""

import csv

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFont

from retrieval.demo.glyphs import GLYPHS, draw_glyph
from retrieval.demo.page import draw_page

WORD_CORNER = (528, 900)  # the words guide marks a word here
# A leaf's width as a share of its length, its number of lobes or teeth, and their depth.
SPECIES = {"Acer_Opalus": (0.9, 5, 0.22), "Quercus": (0.55, 11, 0.13), "Salix": (0.3, 40, 0.02)}
ICONS = {
    "anchor": '<circle cx="12" cy="5" r="2"/><path d="M12 7v14M4 13a8 8 0 0 0 16 0"/>',
    "truck": '<path d="M3 6h18v11H3zM3 11h18M7 17v3M17 17v3"/>',
    "tent": '<path d="M2 20 12 4l10 16zM12 12l4 8"/>',
    "bell": '<path d="M4 17h16l-2-3v-4a6 6 0 0 0-12 0v4zM10 21h4"/>',
    **{f"ring-{r}": f'<circle cx="12" cy="{r}" r="2"/><path d="M2 2h20v20H2z"/>' for r in (6, 9)},
    **{f"peak-{x}": f'<path d="M3 20 {x} 4 21 20"/>' for x in range(3, 22, 3)},
}
PENS = {"tabler": 2, "fa-solid": 3.5, "lucide": 1.5}


def write_sets(data):
    """Write all the stand-ins under `data`."""
    rng = np.random.default_rng(0)
    write_pages(data / "fraktur", rng)
    for species in SPECIES:
        for number in range(1, 5):
            save(draw_leaf(species, rng), data / f"leaves/{species}/{number}.jpg")
    save(draw_sheet(rng), data / "sheets/flax-leaves-15.jpg")
    write_icons(data / "icon-sets")
    for number, glyph in enumerate(list(GLYPHS)[:6], 1):
        for writer in range(12):
            file = data / f"omniglot/Greek-character{number:02}/{writer:02}.png"
            save(draw_glyph(glyph, rng), file)


def save(image, file):
    file.parent.mkdir(parents=True, exist_ok=True)
    image.save(file)


def write_pages(folder, rng):
    """A page, moved so that a word lies where the guide looks, and the table of its words."""
    page, words = draw_page(rng, lines=10)
    corners = np.array([box[:2] for _, box in words])
    shift = WORD_CORNER - corners[np.abs(corners - WORD_CORNER).sum(axis=1).argmin()]
    save(ImageChops.offset(page, *shift.tolist()), folder / "pages/015.jpg")
    with (folder / "words.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["path", "x", "y", "width", "height", "label"])
        table.writerows(["015.jpg", *(shift + box[:2]), *box[2:], word] for word, box in words)


def draw_leaf(species, rng, side=240):
    """A white leaf on black, in any pose."""
    width, lobes, depth = np.multiply(SPECIES[species], (rng.uniform(0.85, 1.15), 1, 1))
    angle = np.linspace(-np.pi, np.pi, 600)
    radius = 1 + depth * np.cos(lobes * angle + rng.normal(0, 0.3) * np.sin(angle))
    radius += 0.25 * np.exp(-np.abs(angle) * 5)  # the tip
    rim = radius * (np.cos(angle) + 1j * width * np.sin(angle) * (1 - 0.2 * np.cos(angle)))
    rim *= np.exp(2j * np.pi * rng.random()) * rng.uniform(1.6, 1.9) * side / np.abs(rim).max()
    image = Image.new("L", (4 * side, 4 * side))
    ImageDraw.Draw(image).polygon([(2 * side + z.real, 2 * side + z.imag) for z in rim], fill=255)
    return image.reduce(4)


def draw_sheet(rng, columns=3, rows=2, side=240):
    """Green leaves on paper, above a caption and a scale bar."""
    sheet = Image.new("RGB", (columns * side + 40, rows * side + 110), (246, 243, 234))
    for at in range(columns * rows):
        leaf = draw_leaf(list(SPECIES)[(at + at // columns) % len(SPECIES)], rng, side)
        colour = tuple(rng.integers((50, 95, 35), (95, 130, 60)).tolist())
        sheet.paste(colour, (20 + at % columns * side, 20 + at // columns * side), leaf)
    pen, foot, font = ImageDraw.Draw(sheet), sheet.height - 55, ImageFont.load_default(22)
    pen.text((40, foot), "Plate 1. Synthetic leaves", "black", font)
    pen.rectangle((sheet.width - 260, foot + 8, sheet.width - 110, foot + 16), "black")
    pen.text((sheet.width - 95, foot), "5 cm", "black", font)
    return sheet


def write_icons(folder):
    for family, pen in PENS.items():
        for name, marks in ICONS.items():
            (folder / family / name).mkdir(parents=True)
            (folder / family / name / f"{name}.svg").write_text(
                '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" fill="none" '
                f'stroke="black" stroke-width="{pen}">{marks}</svg>'
            )
