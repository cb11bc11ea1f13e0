"""Evaluates a particle's position on the rows, or refines it."""

import threading
from typing import Literal, NamedTuple

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.data import Array, Data
from driftmeans.kernels.lloyd import assign_rows, lloyd_step
from driftmeans.kernels.network import Capacity, Network, new_network
from driftmeans.kernels.objective import objective_of
from driftmeans.kernels.partition import Partition, new_partition, restart
from driftmeans.kernels.solution import centroids_of
from driftmeans.kernels.update import update_centroids
from driftmeans.search.proposal import new_proposer
from driftmeans.search.relocation import RefineBudget, refine, refine_compiled


class Constraints(NamedTuple):
    fixed: Array = np.empty((0, 0))  # (m, d): the first m centroids
    capacity: Capacity | None = None
    listed: bool = False  # whether the clusters' limits differ, so that their order matters


_UNCONSTRAINED = Constraints()


class Refiner:
    """On small data each thread refines its own particle. On large data all threads share one."""

    def __init__(
        self,
        data: Data,
        k: int,
        runner: ChunkRunner,
        constraints: Constraints = _UNCONSTRAINED,
        *,
        chunked: bool = False,
    ) -> None:
        work = costs.full_pass(data.n, data.d, k)
        self.data, self.k, self.runner = data, k, runner
        self.constraints = constraints
        # The clusters whose index has a meaning, and which the swarm must not reorder.
        self.pinned = k if constraints.listed else len(constraints.fixed)
        if constraints.capacity is not None:
            work *= costs.LIMITED_STEP_PASSES
        self._chunked = chunked or work > costs.SMALL_PASS
        side_by_side = not self._chunked and work > costs.TINY_PASS
        self.particles_at_once = runner.control.threads if side_by_side else 1
        self._workspaces: dict[tuple[int, str], Partition] = {}
        self._networks: dict[int, Network] = {}

    def work_done(self) -> int:
        return sum(part.total_work for part in list(self._workspaces.values()))

    def _workspace(self, role: Literal["best", "trial"]) -> Partition:
        """A partition that this thread reuses."""
        key = threading.get_ident(), role
        if key not in self._workspaces:
            self._workspaces[key] = new_partition(
                self.data, self.k, chunked=self._chunked, fixed=len(self.constraints.fixed)
            )
        return self._workspaces[key]

    def network(self) -> Network | None:
        """This thread's flow network, if there are size limits."""
        thread, capacity = threading.get_ident(), self.constraints.capacity
        if capacity is not None and thread not in self._networks:
            self._networks[thread] = new_network(self.data, capacity)
        return self._networks.get(thread)

    def start_at(self, position: Array) -> Partition:
        """This thread's partition, with its centroids at `position` and no row labelled."""
        part, fixed = self._workspace("best"), self.constraints.fixed
        position = _onto_sphere(position) if self.data.spherical else position
        if len(fixed):
            position = np.concatenate([fixed, position[len(fixed) :]])
        restart(self.data, part, position)
        return part

    def means_around(self, position: Array) -> Array:
        """The position after one K-Means step that ignores the size limits."""
        part = self.start_at(position)
        assign_rows(self.data, part, None, self.runner)
        update_centroids(self.data, part)
        return centroids_of(self.data, part.solution)

    def evaluate(self, part: Partition, steps: int, *, xie_beni: bool) -> tuple[Array, float]:
        """The position after some K-Means steps, and its objective."""
        assign_rows(self.data, part, self.network(), self.runner)
        for _ in range(steps):
            lloyd_step(self.data, part, self.network(), self.runner)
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
        proposer = new_proposer(self.data, self.k, rng, swaps=self.constraints.listed)
        if self._chunked:
            objective = refine(
                self.data, part, trial, proposer, self.network(), self.runner, budget
            )
        else:
            objective = refine_compiled(
                self.data, part, trial, proposer, self.network(), None, budget
            )
        return centroids_of(self.data, part.solution), objective


def _onto_sphere(position: Array) -> Array:
    directions = np.where(position.any(axis=1, keepdims=True), position, 1.0)
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)  # type: ignore[no-any-return]
