"""A model as one SQL query that labels a table's rows as predict does."""

from driftmeans.explain.sql.query import to_sql

__all__ = ["to_sql"]
