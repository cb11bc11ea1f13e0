"""The scikit-learn estimator, which runs a job's search in the caller's own process."""

from driftmeans.estimator.kmeans import KMeans

__all__ = ["KMeans"]
