"""Evaluates a particle's position on the rows, or refines it."""

import threading
from typing import Literal

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.data import Array, Data
from driftmeans.kernels.lloyd import assign_rows, lloyd_step
from driftmeans.kernels.objective import objective_of
from driftmeans.kernels.partition import Partition, new_partition, restart
from driftmeans.kernels.solution import centroids_of
from driftmeans.kernels.update import update_centroids
from driftmeans.search.proposal import new_proposer
from driftmeans.search.relocation import RefineBudget, refine, refine_compiled


class Refiner:
    """On small data each thread refines its own particle. On large data all threads share one."""

    def __init__(self, data: Data, k: int, runner: ChunkRunner, *, chunked: bool = False) -> None:
        work = costs.full_pass(data.n, data.d, k)
        self.data, self.k, self.runner = data, k, runner
        self._chunked = chunked or work > costs.SMALL_PASS
        side_by_side = not self._chunked and work > costs.TINY_PASS
        self.particles_at_once = runner.control.threads if side_by_side else 1
        self._workspaces: dict[tuple[int, str], Partition] = {}

    def work_done(self) -> int:
        return sum(part.total_work for part in list(self._workspaces.values()))

    def _workspace(self, role: Literal["best", "trial"]) -> Partition:
        """A partition that this thread reuses."""
        key = threading.get_ident(), role
        if key not in self._workspaces:
            self._workspaces[key] = new_partition(self.data, self.k, chunked=self._chunked)
        return self._workspaces[key]

    def start_at(self, position: Array) -> Partition:
        """This thread's partition, with its centroids at `position` and no row labelled."""
        part = self._workspace("best")
        restart(self.data, part, _onto_sphere(position) if self.data.spherical else position)
        return part

    def evaluate(self, part: Partition, steps: int, *, xie_beni: bool) -> tuple[Array, float]:
        """The position after some K-Means steps, and its objective."""
        assign_rows(self.data, part, self.runner)
        for _ in range(steps):
            lloyd_step(self.data, part, self.runner)
        position = centroids_of(self.data, part.solution)
        if xie_beni:  # It is judged at the rows' means, or a centroid far from all rows would win.
            update_centroids(self.data, part)
        return position, objective_of(self.data, part, self.runner, xie_beni)

    def refine(
        self, part: Partition, budget: RefineBudget, rng: np.random.Generator
    ) -> tuple[Array, float]:
        """The position after K-Means and relocations, and its objective."""
        self.runner.check()
        trial = self._workspace("trial") if budget.trials else part
        proposer = new_proposer(self.data, self.k, rng)
        if self._chunked:
            objective = refine(self.data, part, trial, proposer, self.runner, budget)
        else:
            objective = refine_compiled(self.data, part, trial, proposer, None, budget)
        return centroids_of(self.data, part.solution), objective


def _onto_sphere(position: Array) -> Array:
    directions = np.where(position.any(axis=1, keepdims=True), position, 1.0)
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)  # type: ignore[no-any-return]
