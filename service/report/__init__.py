"""The report as one self-contained HTML page."""

from driftmeans.service.report.page import render_page

__all__ = ["render_page"]
