"""The audit. One is kept, and checked against each later state, until another is asked for."""

from typing import TYPE_CHECKING, Literal

from fastapi import APIRouter, Response

from indexer.drawing.printable import printable
from retrieval.web import replies
from retrieval.web.routes.parameters import Current, Page, Served, in_background
from retrieval.web.view import PinnedIndex

if TYPE_CHECKING:
    from retrieval.audit.findings import Finding

Check = Literal["labels", "duplicates", "outliers"]
CHECKS: tuple[Check, ...] = ("labels", "duplicates", "outliers")
WITNESSES: tuple[Literal["lookalike", "classmate", "nearest"], ...]
WITNESSES = ("lookalike", "classmate", "nearest")

router = APIRouter()


@router.get("/audit")
def audit(
    service: Served,
    view: Current,
    page: Page,
    response: Response,
    check: Check | None = None,
    again: bool = False,
) -> replies.FindingPage | replies.Working:
    """A page of the findings of a check, or of the first that has any; or 202 during the audit."""
    found = in_background(service, view, ("audit", view.identity), PinnedIndex.audit, again=again)
    if isinstance(found, replies.Working):
        response.status_code = 202
        return found
    found = found.rechecked(view)
    lists = {name: [one for one in found.findings if one.check == name] for name in CHECKS}
    check = check or next((name for name in CHECKS if lists[name]), CHECKS[0])
    return replies.FindingPage(
        revision=view.revision,
        check=check,
        total=len(lists[check]),
        open={name: sum(not one.outdated for one in lists[name]) for name in CHECKS},
        current=found.state == found.present_state,
        findings=[_shown(view, *pair) for pair in list(enumerate(lists[check], 1))[page]],
    )


def _shown(view: PinnedIndex, number: int, finding: "Finding") -> replies.ShownFinding:
    images = [replies.Exhibit(**vars(view.image(m)), role="subject") for m in finding.subjects]
    images += [
        replies.Exhibit(**vars(view.image(getattr(finding, role))), role=role)
        for role in WITNESSES
        if hasattr(finding, role)
    ]
    suggested = getattr(finding, "suggested", None)
    return replies.ShownFinding(
        number=number,
        check=finding.check,
        advice=printable(finding.advice),
        command=finding.command and printable(finding.command),
        suggested=suggested and printable(suggested),
        chance=getattr(finding, "chance", None),
        outdated=finding.outdated and printable(finding.outdated),
        images=images,
    )
