"""Whether clusters are groups in the data, or only slices of one hump.

K-Means cuts any data into parts, and on skewed or correlated noise the parts score well. What
tells real groups from such slices is that the rows thin out between them. So each cluster is
linked to its nearest larger cluster, and the rows in a tube around the line between the two
centroids are counted: at each end, and in between. One hump has no such valley in its density,
whatever its tails and correlations.

Invariant: positions along a link are scaled so that its two centroids lie at 0 and 1.

`rows` is (n, d), and `index` picks the sample from it. `labels`, `copies` and `noise` have an entry
for each sampled row. `means` is (k, d), and `sorted_columns` is (d, a few hundred rows).
"""

import math

import numpy as np
from numpy.typing import NDArray

from driftmeans.kernels.compiler import inlined, kernel
from driftmeans.kernels.simd import STRIP, fma, lane_sum, load_strip, load_widened
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices, Matrix
from driftmeans.metrics.sampling import draw

SAMPLE_ROWS, ROWS_PER_CLUSTER, MOST_ROWS = 3_000, 100, 100_000
# Each link costs a pass over the sample, so of many clusters only some are looked at.
FEWEST_LINKS, MOST_LINKS, MOST_CELLS = 10, 64, 2e7
# A valley counts only as far as its density is below this share of the density at the lower end.
DEPTH = 0.85
# Whole numbers and categories leave gaps between their values that are no valleys. Positions are
# blurred by this share of the step between values, which is enough to close a gap of one step.
BLUR, STEP_ROWS, SCALE_VALUES = 0.6, 400, 4
# The tubes' squared radii: the mean of the two clusters' rows, plus this many deviations.
TUBES = (0.0, 2.0)


def valleys(groups: ClusterGroups) -> Floats:
    """For each link, the evidence of a valley, as a z-score. The largest cluster has no link of
    its own, so there are k − 1, from the second largest down, or an even choice of them."""
    by_size = np.argsort(-groups.mass, kind="stable")[: np.count_nonzero(groups.mass)]
    k = len(by_size)
    size = min(max(SAMPLE_ROWS, ROWS_PER_CLUSTER * k), MOST_ROWS)
    drawn = draw(groups, size=size, at_least=max(1, min(50, size // k)))
    index, copies = drawn.index, drawn.copies
    spread = math.sqrt(groups.squares.sum() / groups.mass.sum())
    links = np.clip(
        MOST_CELLS // (len(index) * (groups.rows.shape[1] + 16)), FEWEST_LINKS, MOST_LINKS
    )
    return _valleys(
        groups.rows,
        index,
        groups.labels[index].astype(np.intp),
        copies,
        np.ascontiguousarray(groups.means),
        groups.sizes.astype(np.float64),
        by_size,
        np.arange(1, k, math.ceil(max(1, k - 1) / links)),
        np.sort(groups.rows[index[:: len(index) // STEP_ROWS + 1]].T.astype(np.float64, order="C")),
        spread,
        np.random.default_rng(0).standard_normal(len(index)),
    )


@kernel
def _valleys(
    rows: Matrix,
    index: Indices,
    labels: Indices,
    copies: Floats,
    means: Floats,
    sizes: Floats,
    by_size: Indices,
    ranks: Indices,
    sorted_columns: Floats,
    spread: float,
    noise: Floats,
) -> Floats:
    count, width = len(index), rows.shape[1]
    steps, is_scale = _usual_steps(sorted_columns)
    evidence, direction = np.zeros(len(ranks)), np.zeros(width + STRIP)
    along, across = np.empty(count), np.empty(count)
    for link, rank in enumerate(ranks):
        a = by_size[rank]
        b, length = _nearest(means, a, by_size[:rank])
        if not length > 0:
            continue
        of_scales = of_flags = 0.0
        for j in range(width):
            direction[j] = (means[b, j] - means[a, j]) / length
            variance = (BLUR * direction[j] * steps[j]) ** 2
            of_scales += variance * is_scale[j]
            of_flags += variance * (not is_scale[j])
        # Clusters that a flag parts are really apart if they are much tighter than its step.
        blur = math.sqrt(of_scales + min(of_flags, spread**2)) / length
        for i in range(count):
            # Positions are in units of the link: `a` is at 0 and `b` at 1.
            position, squared = _project(rows, index[i], means, a, direction)
            position, squared = position / length, squared / length**2
            across[i] = squared - position**2
            # A row pulls its own centroid towards itself. With many features and few rows that
            # alone would part the two clusters, so the pull is taken out again.
            if labels[i] == a and sizes[a] > 1:
                position += across[i] / (sizes[a] - 1)
            elif labels[i] == b and sizes[b] > 1:
                position -= across[i] / (sizes[b] - 1)
            along[i] = position + blur * noise[i]
        evidence[link] = _deepest_valley(along, across, labels, copies, a, b)
    return evidence


@inlined
def _project(
    rows: Matrix, row: int, means: Floats, origin: int, direction: Floats
) -> tuple[float, float]:
    """A row's position along a direction from a mean, and its squared distance from that mean."""
    width = rows.shape[1]
    position = squared = load_strip(direction, 0) * 0.0
    for j in range(0, width, STRIP):
        values = load_widened(rows, row * width + j, width - j)
        offset = values - load_widened(means, origin * width + j, width - j)
        position = fma(offset, load_strip(direction, j), position)
        squared = fma(offset, offset, squared)
    return lane_sum(position), lane_sum(squared)


@kernel
def _usual_steps(sorted_columns: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """For each column, the median step from one of its distinct values to the next, and whether
    it has enough values to be a scale, and not a flag."""
    is_scale = np.zeros(len(sorted_columns), np.bool_)
    steps, found = np.zeros(len(sorted_columns)), np.empty(sorted_columns.shape[1])
    for j, values in enumerate(sorted_columns):
        count = 0
        for i in range(1, len(values)):
            if values[i] > values[i - 1]:
                found[count] = values[i] - values[i - 1]
                count += 1
        if 0 < count < len(values) // 2:  # otherwise the column is as good as continuous
            steps[j], is_scale[j] = np.median(found[:count]), count + 1 >= SCALE_VALUES
    return steps, is_scale


@inlined
def _nearest(means: Floats, cluster: int, others: Indices) -> tuple[int, float]:
    nearest, least = others[0], math.inf
    for other in others:
        squared = 0.0
        for j in range(means.shape[1]):
            squared += (means[other, j] - means[cluster, j]) ** 2
        if squared < least:
            nearest, least = other, squared
    return nearest, math.sqrt(least)


@inlined
def _moments(values: Floats, labels: Indices, copies: Floats, cluster: int) -> tuple[float, float]:
    """The mean and the standard deviation of a cluster's values."""
    mass = total = squares = 0.0
    for i in range(len(values)):
        if labels[i] == cluster:
            mass += copies[i]
            total += copies[i] * values[i]
            squares += copies[i] * values[i] ** 2
    return total / mass, math.sqrt(max(0.0, squares / mass - (total / mass) ** 2))


@kernel
def _deepest_valley(
    along: Floats, across: Floats, labels: Indices, copies: Floats, a: int, b: int
) -> float:
    """The strongest evidence, over a few tubes and windows, that both ends are denser than a
    stretch between them."""
    # The floors keep a window from closing around rows that are all alike.
    reach_a = min(max(_moments(along, labels, copies, a)[1], 1e-3), 0.25)
    reach_b = min(max(_moments(along, labels, copies, b)[1], 1e-3), 0.25)
    border, half = reach_a / (reach_a + reach_b), (reach_a + reach_b) / 3
    # Narrow ends are set against two narrow middles, for clusters that touch. Wide ends are set
    # against most of what lies between them, for a far cluster of few rows. That middle keeps
    # clear of the larger cluster, whose tail may hold more rows than the whole of the smaller.
    windows = (
        (-reach_a, reach_a),
        (1 - reach_b, 1 + reach_b),
        (max(border - half, reach_a), min(border + half, 1 - reach_b)),
        (0.5 - half, 0.5 + half),
        (-2 * reach_a, 2 * reach_a),
        (1 - 2 * reach_b, 1 + 2 * reach_b),
        (max(3 * reach_a, 0.1), 1 - max(4 * reach_b, 0.3)),
    )
    mean_a, deviation_a = _moments(across, labels, copies, a)
    mean_b, deviation_b = _moments(across, labels, copies, b)
    best, counts = -math.inf, np.empty((len(windows), 3))
    for deviations in TUBES:
        radius = max(mean_a + deviations * deviation_a, mean_b + deviations * deviation_b) + 1e-9
        for w in range(len(windows)):
            low, high = windows[w]
            mass = squares = 0.0
            for i in range(len(along)):
                inside = copies[i] * (
                    (across[i] <= radius) & (low <= along[i]) & (along[i] <= high)
                )
                mass += inside
                squares += inside * inside
            counts[w, 0], counts[w, 1], counts[w, 2] = mass, squares, high - low
        for one, other, middle in ((0, 1, 2), (0, 1, 3), (4, 5, 6)):
            if counts[middle, 2] >= half:
                valley = counts[middle]
                best = max(best, min(_denser(counts[one], valley), _denser(counts[other], valley)))
    return best


@inlined
def _denser(end: Floats, valley: Floats) -> float:
    """The likelihood-ratio z-score that the rows lie more densely in one window than in another.

    Each window is given as its rows' weight, their sum of squared weights, and its width."""
    if end[0] == 0:
        return -3.0 if valley[0] else 0.0
    row = (end[1] + valley[1]) / (end[0] + valley[0])  # the weight of one independent row
    # One row of the end is not counted, since the window was put where the rows are.
    here, there = max(0.0, end[0] - end[1] / end[0]) / row, valley[0] / row
    expected = (here + there) * end[2] / (end[2] + DEPTH * valley[2])
    deviance = 0.0
    if here > 0:
        deviance += here * math.log(here / expected)
    if there > 0:
        deviance += there * math.log(there / (here + there - expected))
    return math.copysign(math.sqrt(2 * max(deviance, 0.0)), here - expected)
