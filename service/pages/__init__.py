"""The pages that a browser gets beside the report: the start page, the docs, and errors."""
