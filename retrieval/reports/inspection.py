"""An inspection as a page."""

from indexer.drawing.svg import to_svg
from retrieval.pictures.inspection import Inspection
from retrieval.reports.page import render
from retrieval.reports.report import Report


def inspection_report(inspection: Inspection) -> Report:
    """A page of every finding, the failures first."""
    findings = sorted(inspection.findings, key=lambda finding: finding.cause is None)
    tiles = [(finding, to_svg(finding.tile)) for finding in findings]
    page = render("inspection.html", inspection=inspection, tiles=tiles, key=inspection.key)
    return Report(page, tuple(inspection.inputs()))
