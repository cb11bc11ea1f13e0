"""Gives each cluster the number of its counterpart in an earlier run, and says how it has moved."""

import numpy as np

from driftmeans.explain.counterparts import counterparts
from driftmeans.features.encoder import Encoder
from driftmeans.kernels.control import Control
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.model import Model
from driftmeans.results.report import ClusterDrift, Drift

MOVED_FEATURES = 5


class Match:
    """Clusters take their counterparts' numbers, and the rest get fresh ones in order of rank."""

    def __init__(
        self,
        groups: ClusterGroups,
        reference: Model,
        shared: tuple[Indices, Floats],
        *,
        ranks: Indices,
        pinned: int,
        control: Control,
    ) -> None:
        """`shared` holds the dimensions that both runs have, and the earlier centroids in them.
        The first `pinned` clusters keep their index as their number, whatever it was before."""
        self._groups, self._reference, self._control = groups, reference, control
        self._dimensions, self._before = shared
        partners, self._overlaps = counterparts(groups, *shared, reference.arrays.prices, control)
        numbers, index = np.take(reference.clusters, partners), np.arange(len(partners))
        # A pair holds only if the cluster can take its counterpart's number.
        holds = (partners >= 0) & np.where(index < pinned, numbers == index, numbers >= pinned)
        self._partners = np.where(holds, partners, -1)
        unpaired = np.flatnonzero(~holds & (index >= pinned))
        first = max(reference.next_cluster, pinned)
        numbers[:pinned] = index[:pinned]
        numbers[unpaired[np.argsort(ranks[unpaired])]] = first + np.arange(len(unpaired))
        self.numbers: Indices = numbers
        self.next_cluster = first + len(unpaired)
        self._kept = set(numbers[holds].tolist())

    @property
    def names(self) -> dict[int, str]:
        """By number, the earlier names of the clusters that go on."""
        named = zip(self._reference.clusters, self._reference.names or [], strict=False)
        return {number: name for number, name in named if number in self._kept}

    def drift(self, name: str, means: Floats, encoder: Encoder) -> Drift:
        """`means` are the centroids in the data's units, in the order of the groups."""
        groups, reference = self._groups, self._reference
        earlier_means = reference.centroids
        ours = {feature: j for j, feature in enumerate(encoder.features)}
        theirs = {feature: j for j, feature in enumerate(reference.encoder.features)}
        in_both = ours.keys() & theirs
        names = [encoder.dimensions[j] for j in self._dimensions]

        def of_cluster(new: int) -> ClusterDrift:
            self._control.check()
            old = self._partners[new]
            step = groups.centroids[new, self._dimensions] - self._before[old]
            largest = np.argsort(-np.abs(step), kind="stable")[:MOVED_FEATURES]
            # A dimension need not be a feature: a place has one for the Earth's curvature.
            moved = [names[j] for j in largest if step[j] and names[j] in in_both]
            return ClusterDrift(
                cluster=reference.clusters[old],
                shift=np.hypot.reduce(step, initial=0),
                overlap=self._overlaps[new],
                share=groups.shares[new],
                previous_share=reference.shares[old],
                share_change=groups.shares[new] - reference.shares[old],
                moved={f: means[new, ours[f]] - earlier_means[old, theirs[f]] for f in moved},
            )

        paired = np.flatnonzero(self._partners >= 0).tolist()
        return Drift(
            reference=name,
            clusters=sorted(map(of_cluster, paired), key=lambda entry: entry.cluster),
            new=sorted(set(self.numbers.tolist()) - self._kept),
            gone=sorted(set(reference.clusters) - self._kept),
        )
