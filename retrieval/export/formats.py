"""The single files that items are exported as. Each function writes one and returns how many
items it holds."""

import json
from collections.abc import Callable, Iterable
from typing import Any, TextIO

from indexer.reading.tps import LABEL_COMMENT
from indexer.segmentation.rings import ring_area, rings_of
from indexer.segmentation.size import diameter
from indexer.shapes.settings import Settings
from indexer.sources.exported_table import HEADER
from retrieval.export.stored import StoredItem
from retrieval.spreadsheet import write_csv

Writer = Callable[[TextIO, Iterable[StoredItem], Settings], int]


def write_table(file: TextIO, items: Iterable[StoredItem], settings: Settings) -> int:
    """A label file for the source. It cannot name an image that has no file there."""
    members = [stored.member for stored in items if stored.item.stamp is not None]
    keys = list(dict.fromkeys(key for m in members for key in m.meta if key != "page"))
    write_csv(file, [(*HEADER, *keys)])
    write_csv(
        file,
        (
            (
                *(m.id, m.path, m.page or m.meta.get("page"), *(m.box or [None] * 4)),
                *(m.label, m.group, m.size, m.size_mm, *map(m.meta.get, keys)),
            )
            for m in members
        ),
    )
    return len(members)


def write_coco(file: TextIO, items: Iterable[StoredItem], settings: Settings) -> int:
    """COCO instances for the source. Items without a label share a category without a name."""
    images: dict[tuple[str, int | None], dict[str, Any]] = {}
    categories: dict[str, int] = {}
    annotations = []
    for stored in items:
        member, item = stored.member, stored.item
        if item.stamp is None:
            continue
        image = {"id": len(images) + 1, "file_name": item.path}
        image |= {"width": item.width, "height": item.height}
        image |= {"page": member.page} if member.page else {}
        box, polygon = member.box or (0, 0, item.width, item.height), stored.polygon(settings)
        annotation = {
            "id": member.id,
            "image_id": images.setdefault((item.path, member.page), image)["id"],
            "category_id": categories.setdefault(member.label or "", len(categories) + 1),
            "bbox": box,
            "segmentation": [] if polygon is None else [polygon.round(1).ravel().tolist()],
            "area": box[2] * box[3] if polygon is None else round(ring_area(polygon), 1),
            "iscrowd": 0,
            "attributes": member.meta | ({"group": member.group} if member.group else {}),
        }
        annotations.append(annotation | ({} if member.box else {"whole_image": True}))
    names = [{"id": number, "name": name} for name, number in categories.items()]
    json.dump({"images": [*images.values()], "annotations": annotations, "categories": names}, file)
    return len(annotations)


def write_tps(file: TextIO, items: Iterable[StoredItem], settings: Settings) -> int:
    """A record for each item, at its true size and with y upwards. A silhouette has one outline."""
    count = 0
    for stored in items:
        member, ink = stored.member, stored.ink
        if not (rings := rings_of(ink)[: 1 if settings.preset == "silhouette" else None]):
            continue
        scale = (stored.item.size or diameter(ink)) / diameter(ink)
        lines = ["LM=0", f"OUTLINES={len(rings)}"]
        for ring in rings:
            lines.append(f"POINTS={len(ring)}")
            lines += [f"{x * scale:.6g} {(len(ink) - y) * scale:.6g}" for x, y in ring.tolist()]
        lines += [f"IMAGE={member.name}", f"ID={member.id}"]
        if stored.item.size and stored.item.size_mm:
            lines.append(f"SCALE={stored.item.size_mm / stored.item.size:.6g}")
        if member.label:
            lines.append(f"COMMENT={LABEL_COMMENT}{member.label}")
        file.writelines(" ".join(line.splitlines()) + "\n" for line in lines)
        count += 1
    return count


WRITERS: dict[str, Writer] = {".csv": write_table, ".json": write_coco, ".tps": write_tps}
