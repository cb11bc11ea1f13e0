"""Starts the processes, and keeps them running."""
