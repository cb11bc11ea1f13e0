"""The downloads that the pages offer for a job."""

from typing import NamedTuple


class Download(NamedTuple):
    caption: str
    path: str  # below the job's address, or a share link's
    file: str


DOWNLOADS = (
    Download("Excel table", "table?format=xlsx", "clustered.xlsx"),
    Download("CSV table", "table", "clustered.csv"),
    Download("Labels", "labels?format=csv", "labels.csv"),
    Download("Centroids", "centroids?format=csv", "centroids.csv"),
    Download("This report, to save or send", "report?format=html&download=true", "report.html"),
    Download("Report as JSON", "report", "report.json"),
)


def download_links(address: str) -> dict[str, str]:
    return {download.caption: f"{address}/{download.path}" for download in DOWNLOADS}
