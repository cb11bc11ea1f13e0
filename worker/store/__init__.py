"""All stored state. This is the only code that knows Redis keys, file names and status changes."""

from redis import Redis

from driftmeans.worker.settings import Settings
from driftmeans.worker.store.attempts import Attempts
from driftmeans.worker.store.blobs import Blobs
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.datasets import Datasets
from driftmeans.worker.store.files import Files
from driftmeans.worker.store.folders import Folders
from driftmeans.worker.store.job_names import JobNames
from driftmeans.worker.store.jobs import Jobs
from driftmeans.worker.store.maintenance import Maintenance
from driftmeans.worker.store.models import Models
from driftmeans.worker.store.outputs import Outputs
from driftmeans.worker.store.shares import Shares
from driftmeans.worker.store.space import Space
from driftmeans.worker.store.status import ServiceStatus, read_status
from driftmeans.worker.store.webhooks import Webhooks


class Store:
    """Safe to share between threads. Every call blocks, so keep it off an event loop."""

    def __init__(self, settings: Settings, redis: Redis | None = None) -> None:
        self.connection = connection = Connection(settings, redis)
        files = None
        if url := settings.storage_url:
            files = Files(url.get_secret_value(), timeout_seconds=settings.storage_timeout_seconds)
        self.space = Space(connection, files.local_folder if files else None)
        self.folders = Folders(connection, files, self.space) if files else None
        self.blobs = blobs = Blobs(connection, self.folders, self.space)
        self.datasets = Datasets(connection, blobs)
        self.jobs = Jobs(connection, blobs)
        self.job_names = JobNames(connection)
        self.attempts = Attempts(connection, blobs)
        self.outputs = Outputs(connection, blobs)
        self.models = Models(connection, blobs, self.outputs)
        self.shares = Shares(connection)
        self.webhooks = Webhooks(connection)
        self.maintenance = Maintenance(connection, self.space)

    def status(self) -> ServiceStatus:
        return read_status(self.connection)
