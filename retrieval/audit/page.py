"""The documented home of `audit_report`, which `retrieval.reports` implements."""

from retrieval.reports.audit import audit_report

__all__ = ["audit_report"]
