"""Speaks HTTP and files, and starts the processes."""
