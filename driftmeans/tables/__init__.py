"""Typed tables, with their readers and writers."""
