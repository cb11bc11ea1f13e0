"""What happens to one particle on one set of rows: where it starts, and how it is refined."""

import math
import threading
from dataclasses import dataclass, field

import numpy as np

from worker.core.crew import Crew
from worker.core.data import Array, Data
from worker.core.lloyd import recentre, step, sweep
from worker.core.partition import Partition, allocate, centroids_of, pass_work, restart
from worker.core.relocation import Turn, improve, improve_alone, new_survey, score

# Up to here a whole turn is one compiled call, and short enough to wait for on a cancel.
_SMALL_PASS_WORK = 1.5e7


def is_small(n: int, d: int, k: int) -> bool:
    return pass_work(n, d, k) <= _SMALL_PASS_WORK


@dataclass
class Refiner:
    """On small data particles run side by side, each alone. On large data they take turns."""

    data: Data
    k: int
    crew: Crew
    alone: bool
    _rooms: threading.local = field(default_factory=threading.local)

    def room(self, name: str) -> Partition:
        """A partition that this thread reuses."""
        if not hasattr(self._rooms, name):
            setattr(self._rooms, name, allocate(self.data, self.k, shared=not self.alone))
        return getattr(self._rooms, name)  # type: ignore[no-any-return]

    def enter(self, position: Array) -> Partition:
        self.crew.check()
        if self.data.spherical:
            position = to_sphere(position)
        part = self.room("best")
        restart(self.data, part, position)
        return part

    def score(
        self, position: Array, steps: int, xie_beni: bool, rng: np.random.Generator
    ) -> tuple[Array, float]:
        """The position after some K-Means steps, and its objective."""
        part = self.enter(position)
        sweep(self.data, part, self.crew)
        for _ in range(steps):
            step(self.data, part, self.crew)
        position = centroids_of(self.data, part)
        if xie_beni:  # judged at its rows' means, or a centroid flung far away would win
            recentre(self.data, part)
        return position, score(
            self.data, part, new_survey(self.data, self.k, rng), self.crew, xie_beni
        )

    def improve(self, position: Array, turn: Turn, rng: np.random.Generator) -> tuple[Array, float]:
        """The position after K-Means and a turn of relocations, and its objective."""
        best, survey = self.enter(position), new_survey(self.data, self.k, rng)
        trial = self.room("trial") if turn.trials else best
        if self.alone:
            objective = improve_alone(self.data, best, trial, survey, turn)
        else:
            objective = improve(self.data, best, trial, survey, self.crew, turn)
        return centroids_of(self.data, best), objective


def to_sphere(position: Array) -> Array:
    lengths = np.linalg.norm(position, axis=1, keepdims=True)
    return np.where(lengths > 0, position, 1 / math.sqrt(position.shape[1])) / np.where(
        lengths > 0, lengths, 1
    )
