"""Items leave and enter a catalogue only here, so that what a person set is never lost with them.

The label and group of a leaving item are retired. A new item takes them up if it shows the same
place of the same content under any name, or of the same file after an edit.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from indexer.region import Box, overlap
from indexer.store.records import Item, Retired, StoredShape

if TYPE_CHECKING:
    from indexer.store.catalogue import Catalogue

SAME_PLACE = 0.7  # the overlap from which a box that was drawn or found again is the same box


def exchange(
    catalogue: "Catalogue", old: Mapping[int, Item], new: Sequence[tuple[Item, StoredShape]]
) -> None:
    """Remove `old` items and store `new` ones. One that is the same as before stays itself."""
    ids = {item.key: number for number, item in old.items()}
    leaving, items, strangers = dict(old), [], []
    for at, (item, _) in enumerate(new):
        if before := leaving.pop(ids.get(item.key, 0), None) if old else None:
            item = _inheriting(item, before)
        else:
            strangers.append(at)
        items.append(item)
    catalogue.change_retired(
        add=[
            Retired(item.path, *item.region[:2], item.digest, item.own_label, item.own_group)
            for item in leaving.values()
            if item.own_label is not None or item.own_group is not None
        ]
    )
    if strangers and catalogue.has_retired():
        heirs = _with_inheritance(catalogue, [items[at] for at in strangers])
        for at, heir in zip(strangers, heirs, strict=True):
            items[at] = heir
    catalogue.remove(list(old))
    catalogue.add([(item, shape) for item, (_, shape) in zip(items, new, strict=True)], ids)


def needless_paths(catalogue: "Catalogue") -> dict[int, Retired]:
    """The retired labels that should forget their path, since a later file there is a stranger.

    That is all but those whose file is being skipped, and may yet be mended.
    """
    named = {number: one for number, one in catalogue.retired().items() if one.path}
    skipped = {skip.path for skip in catalogue.skipped()} if named else set()
    return {number: one for number, one in named.items() if one.path not in skipped}


def release_paths(catalogue: "Catalogue") -> None:
    """Take away the `needless_paths`."""
    named = needless_paths(catalogue)
    catalogue.change_retired(drop=list(named), add=[r._replace(path=None) for r in named.values()])


def _with_inheritance(catalogue: "Catalogue", items: list[Item]) -> list[Item]:
    """Each retired label goes to one item: the best-fitting, of the same content if any is."""
    retired = catalogue.retired("digest", list({item.digest for item in items}))
    retired |= catalogue.retired("path", list({item.path for item in items}))
    by_file: dict[tuple[bytes | str, int], set[int]] = defaultdict(set)
    for number, one in retired.items():
        by_file[one.digest, one.page or 1].add(number)
        by_file[one.path or "", one.page or 1].add(number)

    claims = []
    for at, item in enumerate(items):
        page = item.region.page or 1
        for number in by_file[item.digest, page] | by_file[item.path, page]:
            one = retired[number]
            if (fit := _fit(item.region.box, one.box)) >= SAME_PLACE:
                claims.append((one.digest == item.digest, one.path == item.path, fit, number, -at))
    heirs, taken = list(items), {}
    for *_, number, place in sorted(claims, reverse=True):
        if number not in taken and heirs[-place] is items[-place]:
            taken[number] = heirs[-place] = _inheriting(items[-place], retired[number])
    catalogue.change_retired(drop=list(taken))
    return heirs


def _inheriting(item: Item, before: Item | Retired) -> Item:
    return item._replace(
        own_label=before.own_label if item.own_label is None else item.own_label,
        own_group=before.own_group if item.own_group is None else item.own_group,
    )


def _fit(a: Box | None, b: Box | None) -> float:
    return overlap(a, b) if a and b else float(a == b)
