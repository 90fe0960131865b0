"""What is amiss in a collection: wrong labels, duplicates, outliers and shared images."""

from retrieval.audit.findings import Audit, Copy, Duplicates, Outlier, Shared, WrongLabel
from retrieval.audit.run import audit

__all__ = ["Audit", "Copy", "Duplicates", "Outlier", "Shared", "WrongLabel", "audit"]
