"""Takes a particle's position to the rows: scores it, or improves it."""

import threading

import numpy as np

from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.data import Array, Data
from driftmeans.kernels.lloyd import recentre, step, sweep
from driftmeans.kernels.objective import objective_of
from driftmeans.kernels.partition import Partition, allocate, centroids_of, pass_work, restart
from driftmeans.search.proposal import new_survey
from driftmeans.search.relocation import Turn, improve, improve_alone

# Up to here a whole turn is one compiled call, and still short enough to wait for on a cancel.
_SMALL_PASS_WORK = 8e6
# Below this, handing a particle to another thread costs more than it saves.
_TINY_PASS_WORK = 8e3


class Refiner:
    """On small data particles run side by side, each alone. On large data they take turns."""

    def __init__(self, data: Data, k: int, runner: ChunkRunner, *, shared: bool = False) -> None:
        work = pass_work(data.n, data.d, k)
        self.data, self.k, self.runner = data, k, runner
        self._alone = work <= _SMALL_PASS_WORK and not shared
        self.particles_at_once = (
            runner.control.threads if self._alone and work > _TINY_PASS_WORK else 1
        )
        self._rooms = threading.local()

    def _room(self, name: str) -> Partition:
        """A partition that this thread reuses."""
        rooms: dict[str, Partition] = vars(self._rooms)
        if name not in rooms:
            rooms[name] = allocate(self.data, self.k, shared=not self._alone)
        return rooms[name]

    def enter(self, position: Array) -> Partition:
        """This thread's partition, with its centroids at `position` and no row labelled."""
        part = self._room("best")
        restart(self.data, part, _onto_sphere(position) if self.data.spherical else position)
        return part

    def score(self, part: Partition, steps: int, *, xie_beni: bool) -> tuple[Array, float]:
        """The position after some K-Means steps, and its objective."""
        sweep(self.data, part, self.runner)
        for _ in range(steps):
            step(self.data, part, self.runner)
        position = centroids_of(self.data, part)
        if xie_beni:  # judged at its rows' means, or a centroid flung far away would win
            recentre(self.data, part)
        return position, objective_of(self.data, part, self.runner, xie_beni)

    def improve(self, part: Partition, turn: Turn, rng: np.random.Generator) -> tuple[Array, float]:
        """The position after K-Means and a turn of relocations, and its objective."""
        self.runner.check()
        trial = self._room("trial") if turn.trials else part
        survey = new_survey(self.data, self.k, rng)
        if self._alone:
            objective = improve_alone(self.data, part, trial, survey, None, turn)
        else:
            objective = improve(self.data, part, trial, survey, self.runner, turn)
        return centroids_of(self.data, part), objective


def _onto_sphere(position: Array) -> Array:
    directions = np.where(position.any(axis=1, keepdims=True), position, 1.0)
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)  # type: ignore[no-any-return]
