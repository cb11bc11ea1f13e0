"""From a request to its options and its data, for jobs, datasets and predictions alike."""
