"""Bytes to table and back."""

from driftmeans.tables.readers.json_text import parse_json
from driftmeans.tables.readers.reading import Upload, read_body, read_data, read_table

__all__ = ["Upload", "parse_json", "read_body", "read_data", "read_table"]
