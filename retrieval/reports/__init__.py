"""Self-contained HTML pages."""

from retrieval.reports.clusters import clusters_report
from retrieval.reports.hits import query_report
from retrieval.reports.inspection import inspection_report
from retrieval.reports.report import Report
from retrieval.reports.scores import evaluation_report

__all__ = ["Report", "clusters_report", "evaluation_report", "inspection_report", "query_report"]
