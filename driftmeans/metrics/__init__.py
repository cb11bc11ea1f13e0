"""Scores of a clustering, such as the silhouette."""
