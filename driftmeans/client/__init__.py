"""A Python client of the service's public API."""

from driftmeans.client.client import Client
from driftmeans.client.jobs import Job
from driftmeans.client.models import Predictions, PredictionWarning, SavedModel
from driftmeans.client.uploads import Dataset

__all__ = ["Client", "Dataset", "Job", "PredictionWarning", "Predictions", "SavedModel"]
