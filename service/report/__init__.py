"""The report as one self-contained HTML page."""

from service.report.page import render_page

__all__ = ["render_page"]
