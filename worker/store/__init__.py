"""All stored state. This is the only code that knows Redis keys and status changes."""

from driftmeans.worker.settings import Settings
from driftmeans.worker.store.attempts import Attempts
from driftmeans.worker.store.blobs import Blobs
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.datasets import Datasets
from driftmeans.worker.store.jobs import Jobs
from driftmeans.worker.store.models import Models
from driftmeans.worker.store.outputs import Outputs
from driftmeans.worker.store.upkeep import Upkeep


class Store:
    """Safe to share between threads. Every call blocks, so keep it off an event loop."""

    def __init__(self, settings: Settings) -> None:
        self.connection = Connection(settings)
        blobs = Blobs(self.connection)
        self.datasets = Datasets(self.connection, blobs)
        self.jobs = Jobs(self.connection, blobs)
        self.attempts = Attempts(self.connection, blobs)
        self.outputs = Outputs(self.connection, blobs)
        self.models = Models(self.connection, blobs)
        self.upkeep = Upkeep(self.connection)
