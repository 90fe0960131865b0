"""Items leave and enter a catalogue only here, so that what a person set is never lost with them.

The label and group of a leaving item are retired. A new item takes them up if it shows the same
place of the same content under any name, or of the same file after an edit. An edit may move
pages, so those wait for `reunite_pages`.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from indexer.region import SAME_BOX, Box, overlap
from indexer.store.records import Item, Retired, StoredShape

if TYPE_CHECKING:
    from indexer.store.catalogue import Catalogue


class Claim(NamedTuple):
    """An item's claim, by its place in a list, to the retired label of some number."""

    strength: tuple[float, ...]
    retired: int
    item: int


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
    labelled = {n: i for n, i in leaving.items() if (i.own_label, i.own_group) != (None, None)}
    checksums = catalogue.checksums(list(labelled))
    catalogue.change_retired(
        add=[
            Retired(i.path, *i.region[:2], i.digest, checksums.get(n), i.own_label, i.own_group)
            for n, i in labelled.items()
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


def reunite_pages(catalogue: "Catalogue") -> None:
    """Once all pages of the edited files are stored, give them their retired labels.

    A label goes to the item with the very same ink, on any page. The others go by their page's
    number, unless that has shown the file's pages to have moved. Then needless paths are forgotten.
    """
    waiting = {number: one for number, one in catalogue.retired().items() if one.path}
    stored = catalogue.items("path", list({one.path for one in waiting.values()}))
    ids, items = list(stored), list(stored.values())
    checksums = catalogue.checksums(ids)
    by_ink: dict[tuple[str | None, int | None], list[int]] = defaultdict(list)
    by_page: dict[tuple[str | None, int], list[int]] = defaultdict(list)
    for at, item in enumerate(items):
        by_ink[item.path, checksums.get(ids[at])].append(at)
        by_page[item.path, item.region.page or 1].append(at)
    claims, moved = [], set()
    for number, one in waiting.items():
        same = [at for at in by_ink[one.path, one.checksum] if one.page or items[at].region.page]
        in_place = [at for at in same if (items[at].region.page or 1) == (one.page or 1)]
        moved |= {one.path} if same and not in_place else set()
        claims += [Claim((1, at in in_place), number, at) for at in same]
    for number, one in waiting.items():
        for at in () if one.path in moved else by_page[one.path, one.page or 1]:
            region = items[at].region
            if (one.page or region.page) and (fit := _fit(region.box, one.box)) >= SAME_BOX:
                claims.append(Claim((0, fit), number, at))
    heirs = _granted(catalogue, items, waiting, claims)
    catalogue.rewrite({n: heir for n, heir in zip(ids, heirs, strict=True) if heir != stored[n]})
    named = needless_paths(catalogue)
    catalogue.change_retired(drop=list(named), add=[r._replace(path=None) for r in named.values()])


def _with_inheritance(catalogue: "Catalogue", items: list[Item]) -> list[Item]:
    retired = catalogue.retired("digest", list({item.digest for item in items}))
    retired |= catalogue.retired("path", list({item.path for item in items}))
    by_file: dict[tuple[bytes | str | None, int | None], set[int]] = defaultdict(set)
    for number, one in retired.items():
        by_file[one.digest, one.page or 1].add(number)
        by_file[one.path, one.page].add(number)

    claims = []
    for at, item in enumerate(items):
        page, box, _ = item.region
        edited = set() if page else by_file[item.path, None]
        for number in by_file[item.digest, page or 1] | edited:
            one = retired[number]
            if (fit := _fit(box, one.box)) >= SAME_BOX:
                strength = one.digest == item.digest, one.path == item.path, fit
                claims.append(Claim(strength, number, at))
    return _granted(catalogue, items, retired, claims)


def _granted(
    catalogue: "Catalogue", items: list[Item], retired: dict[int, Retired], claims: list[Claim]
) -> list[Item]:
    """The items, once each retired label has gone to the strongest claim, or the latest label."""
    heirs, taken = list(items), set()
    for _, number, at in sorted(
        claims, key=lambda c: (c.strength, c.retired, -c.item), reverse=True
    ):
        if number not in taken and heirs[at] is items[at]:
            heirs[at] = _inheriting(items[at], retired[number])
            taken.add(number)
    catalogue.change_retired(drop=list(taken))
    return heirs


def _inheriting(item: Item, before: Item | Retired) -> Item:
    return item._replace(
        own_label=before.own_label if item.own_label is None else item.own_label,
        own_group=before.own_group if item.own_group is None else item.own_group,
    )


def _fit(a: Box | None, b: Box | None) -> float:
    return overlap(a, b) if a and b else float(a == b)
