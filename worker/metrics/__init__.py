"""Scores and descriptions of a clustering."""
