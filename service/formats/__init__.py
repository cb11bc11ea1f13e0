"""Bytes to table and back."""

from service.formats.json_text import parse_json
from service.formats.reading import Upload, read_body, read_data, read_table

__all__ = ["Upload", "parse_json", "read_body", "read_data", "read_table"]
