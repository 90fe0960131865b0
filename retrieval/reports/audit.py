"""An audit as one self-contained page."""

from functools import cache
from pathlib import Path

from indexer.errors import ImageError
from indexer.pipeline.open_index import OpenIndex
from indexer.region import Region
from indexer.store.records import Member
from retrieval.audit.advice import command
from retrieval.audit.findings import Audit, Shared
from retrieval.audit.saved import packed
from retrieval.pictures.thumbnails import SIDE, Thumbnails, image_thumbnail
from retrieval.reports.report import Report, make_report

MOST_FINDINGS = 500  # of each kind; a browser would labour under more
MOST_COPIES = 12


def audit_report(index: OpenIndex, audit: Audit) -> Report:
    """A page for an audit of `index`, with a picture of each image that it names.

    Findings that edits have outdated since the audit are marked.
    """
    audit = audit.rechecked(index)
    max_pixels = index.snapshot.options.max_pixels

    @cache
    def picture(image: Member | Shared) -> bytes | None:
        if isinstance(image, Member):
            return Thumbnails(index, [image]).png(image)
        try:
            file = Path(audit.options.get("against", ""), image.path)
            return image_thumbnail(
                file, SIDE, region=Region(image.page, image.box), max_pixels=max_pixels
            )
        except ImageError:
            return None

    return make_report(
        "audit.html",
        index,
        options=audit.options,
        skipped=[*audit.skipped, *audit.problems],
        audit=audit,
        packed=packed(audit),
        recheck=command("audit", index.directory, "--recheck", "PAGE", "--html", "PAGE"),
        name=(index.source or index.folder.path).name,
        picture=picture,
        most=MOST_FINDINGS,
        most_copies=MOST_COPIES,
    )
