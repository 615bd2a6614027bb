"""Reports on stored runs. They cost no call."""

from debategraph.evaluation.report.build import build_report
from debategraph.evaluation.report.diagnosis import diagnose
from debategraph.evaluation.report.document import report_text
from debategraph.evaluation.report.shapes import Report

__all__ = ["Report", "build_report", "diagnose", "report_text"]
