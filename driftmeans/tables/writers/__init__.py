"""From a table and its labels to the bytes of a download."""
