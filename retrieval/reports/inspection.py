"""An inspection as a page."""

from indexer.drawing.svg import to_svg
from retrieval.pictures.inspection import Inspection
from retrieval.reports.report import Report, make_report


def inspection_report(inspection: Inspection) -> Report:
    """A page of every finding, the doubtful ones first."""
    return make_report(
        "inspection.html",
        None,
        options=inspection.options,
        skipped=[f"{one.name}: {one.cause}" for one in inspection.findings if one.cause],
        inputs=inspection.inputs(),
        inspection=inspection,
        tiles=[(finding, to_svg(finding.tile)) for finding in inspection.doubtful_first],
    )
