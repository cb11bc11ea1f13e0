"""Jobs that go through their rows in passes: on a source larger than memory, or with a model."""
