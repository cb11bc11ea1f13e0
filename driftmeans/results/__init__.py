"""The documents that describe a finished clustering. Callers read them as they are stored."""
