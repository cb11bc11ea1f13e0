"""Until the API imports it from `supervised`."""

from driftmeans.worker.supervised import follow_supervisor

__all__ = ["follow_supervisor"]
