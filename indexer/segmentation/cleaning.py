"""Setting a picture's clutter aside, from the outside inwards.

This module and those that it imports load OpenCV, so it is imported only when there is a sign of
clutter.
"""

from collections.abc import Callable, Collection
from functools import partial

from indexer.reading.picture import Picture
from indexer.segmentation.bystanders import without_scale_bar
from indexer.segmentation.clutter import Certainty, Clutter
from indexer.segmentation.frames import pages, without_box, without_broken_box, without_surround
from indexer.segmentation.inks import as_two_tones, in_one_ink
from indexer.segmentation.patterns import LONE_RULE, without_checkerboard, without_rules
from indexer.segmentation.sheet import Sheet

_MOST_MARKED = 0.85  # of a picture; with more, as in a photograph, there is no paper to go by
_MOST_ROUNDS = 3  # as for a box, on a page, in a scanner's border


class Cleaner:
    """Paints over one picture's clutter. `expected` is the polarity of the collection's ink."""

    def __init__(self, picture: Picture, *, is_mask: bool, expected: str) -> None:
        self._sheet = Sheet(picture, is_mask=is_mask)
        self._expected = expected

    def cleaned(self, keep: Collection[Certainty]) -> tuple[Picture, tuple[Clutter, ...]] | None:
        """The picture as ink of one colour on bare paper, and what was set aside.

        Clutter whose certainty is in `keep` is left as ink. None if nothing was to be done.
        """

        def attempt(step: Callable[[Sheet], Sheet | None], sheet: Sheet) -> Sheet:
            return accepted(step(sheet), sheet)

        def accepted(trial: Sheet | None, sheet: Sheet) -> Sheet:
            if not trial or any(found.certainty in keep for found in trial.clutter):
                return sheet
            return trial

        sheet = attempt(without_checkerboard, self._sheet)
        for _ in range(_MOST_ROUNDS):
            before = sheet
            sheet = attempt(partial(self._without_surround, attempt), sheet)
            if sheet.marks.mean() > _MOST_MARKED:
                return None
            sheet = attempt(without_box, sheet)
            # The outermost of several rules may pass for a box, and a comb's base for a lone rule.
            unruled = without_rules(sheet)
            is_ruled = unruled and unruled.clutter[-1].reason != LONE_RULE
            unboxed = sheet if is_ruled else attempt(without_broken_box, sheet)
            sheet = accepted(unruled, sheet) if unboxed is sheet else unboxed
            if sheet is before:
                break
        sheet = attempt(without_scale_bar, sheet)
        if sheet.has_ids:
            return as_two_tones(sheet.cleaned(), sheet.paper[0, 0]), sheet.clutter
        if not sheet.is_mask:
            sheet = attempt(in_one_ink, sheet)
        return None if sheet is self._sheet else (sheet.cleaned(), sheet.clutter)

    def _without_surround(self, attempt: Callable[..., Sheet], sheet: Sheet) -> Sheet | None:
        """A page's rules go first, since they join its ink to its surround."""
        for page in pages(sheet):
            if cleaned := without_surround(attempt(without_rules, page), self._expected):
                return cleaned
        return None
