"""report.html: one page, without scripts or links, on how good a calibration is."""

from training.report.page import render_report

__all__ = ["render_report"]
