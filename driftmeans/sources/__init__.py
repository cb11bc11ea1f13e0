"""Files that are read where they lie, on disk or in S3, a chunk at a time."""
