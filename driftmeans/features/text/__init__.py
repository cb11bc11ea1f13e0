"""Free text as vectors: from its own words, or from a sentence model."""
