"""Choose a column's transform from the shape of its values. No rule looks at another column.

Each `fit_` function returns the fields of a `Transform`. A weight counts as copies of its row.
"""

import math
from typing import Any

import numpy as np

from driftmeans.features.scaling import ROUNDING, Values, fit_scaling
from driftmeans.features.transform import Curve

# Standard deviations from the mean, beyond which a value is held back.
LIMIT = 3
# Holding values back is worth it if it takes this share off the variance. A bell curve loses 0.5%.
FAR_VARIANCE = 0.05
# Far values are the end of a long tail if the skewness is over this.
LONG_SKEWNESS = 1
# The same for two tails, by kurtosis. A bell curve has 3, and an exponential distribution 9.
LONG_KURTOSIS = 15
# Values this many standard deviations out do not count towards the standard deviation.
STRAY = 6
# Two humps are groups if the gap between their means makes up this share of the variance.
BETWEEN_HUMPS = 0.7
# A gap parts a far group from a tail if the log of the odds against it is over this.
GAP_EVIDENCE = 8
_SAMPLE = 20_000


def fit_automatically(values: Values, weights: Values | None, *, may_tame: bool) -> dict[str, Any]:
    """What `scale=auto` does with one column."""
    values, weights = _present(values, weights)
    if not len(values):
        return {}
    mean, deviation = _moments(values, weights)
    standard = {"scale": "standard", "fill": mean, "offset": mean, "divisor": deviation or 1.0}
    if not deviation:
        return standard
    lowest, highest = float(values.min()), float(values.max())
    if not ((values > lowest) & (values < highest)).any():
        # Two categories lie √2 apart, and so, on average, do two values of a standardised column.
        return standard | {"scale": "flag", "divisor": (highest - lowest) / math.sqrt(2)}
    if not _has_far_values(values, weights, mean, deviation):
        # Standardising shrinks a column with groups, since their distance inflates its deviation.
        humps = may_tame and _has_two_humps((_sorted_sample(values, weights) - mean) / deviation)
        return standard | {"emphasis": 2} if humps else standard
    sample = _sorted_sample(values, weights)
    if distance := _far_group_distance(sample, mean, deviation):
        return _fit_around_group(values, weights, _middle(sample), distance)
    if may_tame and (curve := _curve_for_tail(sample, lowest, highest)):
        return _fit_bent(values, weights, sample, curve)
    return _fit_limited(values, weights)


def fit_logarithm(values: Values, weights: Values | None, scale: str) -> dict[str, Any]:
    """What `log` does. A column with zeros or negative values gets asinh, which allows them."""
    present, _ = _present(values, weights)
    floor = None
    if len(present) and present.min() / 10 > 0:
        # New data may hold a 0, which then counts as much less than any training value.
        curve, floor = Curve(function="log"), float(present.min()) / 10
    else:
        sizes = np.abs(present[present != 0])
        unit = float(np.quantile(sizes, 0.05, method="lower")) if len(sizes) else 1.0
        curve = Curve(function="asinh", unit=unit)
    scale = "standard" if scale == "auto" else scale
    mean, offset, divisor = fit_scaling(curve.apply(values)[None], weights, scale)
    return {
        **{"scale": scale, "fill": curve.undo(mean).item(), "floor": floor, "curve": curve},
        **{"offset": offset.item(), "divisor": divisor.item()},
    }


def _fit_around_group(
    values: Values, weights: Values | None, median: float, distance: float
) -> dict[str, Any]:
    """Standardise a column with a far group, and hold back only strays that lie well beyond it."""
    floor = median - 1.5 * distance if values.min() < median - 2.5 * distance else None
    ceiling = median + 1.5 * distance if values.max() > median + 2.5 * distance else None
    mean, deviation = _moments(np.clip(values, floor, ceiling), weights)
    limits = {"floor": floor, "ceiling": ceiling}
    return {"scale": "standard", "fill": mean, "offset": mean, "divisor": deviation, **limits}


def _fit_bent(
    values: Values, weights: Values | None, sample: Values, curve: Curve
) -> dict[str, Any]:
    """Standardise after the curve. A far group may show only now, or by a gap in the tail."""
    reach = np.abs(sample - curve.origin)
    if gap := _gap_in_tail(np.sort(reach)):
        # Bending the whole tail would bring the group almost as near as the other rows are.
        curve = curve.model_copy(update={"unit": gap})
        bent = curve.apply(sample)
        distance = _middle(np.sort(np.abs(bent[reach > gap])))
    else:
        bent = curve.apply(sample)
        distance = _far_group_distance(bent, *_moments(bent, None))
    if distance:
        fit = _fit_around_group(curve.apply(values), weights, _middle(bent), distance)
    else:
        fit = _fit_limited(curve.apply(values), weights)
    in_data_units = [name for name in ("fill", "floor", "ceiling") if fit.get(name) is not None]
    undone = {name: float(curve.undo(np.array(fit[name]))) for name in in_data_units}
    return fit | undone | {"curve": curve}


def _fit_limited(values: Values, weights: Values | None) -> dict[str, Any]:
    """Standardise, and hold back what lies far out."""
    mean, deviation = _moments(values, weights)
    fit: dict[str, Any] = {"scale": "standard"}
    if deviation and _has_far_values(values, weights, mean, deviation):
        mean, deviation = _moments_without_strays(values, weights, mean, deviation)
        if values.min() < (floor := mean - LIMIT * deviation):
            fit["floor"] = floor
        if values.max() > (ceiling := mean + LIMIT * deviation):
            fit["ceiling"] = ceiling
    return fit | {"fill": mean, "offset": mean, "divisor": deviation or 1.0}


def _middle(ordered: Values) -> float:
    return float(ordered[len(ordered) // 2])


def _present(values: Values, weights: Values | None) -> tuple[Values, Values | None]:
    gaps = np.isnan(values)
    if not gaps.any():
        return values, weights
    return values[~gaps], None if weights is None else weights[~gaps]


def _moments(values: Values, weights: Values | None) -> tuple[float, float]:
    """The mean and the standard deviation, which is 0 if the values differ only by rounding."""
    lowest, highest = float(values.min()), float(values.max())
    size = max(-lowest, highest)
    if highest - lowest <= size * ROUNDING:
        return lowest, 0.0
    # Dividing by a power of two is exact, and keeps squares from overflowing or vanishing.
    unit = math.ldexp(1, math.frexp(size)[1] - 1)
    values = values / unit
    mean = _mean(values, weights)
    values -= mean
    return mean * unit, math.sqrt(_mean(np.square(values, out=values), weights)) * unit


def _mean(values: Values, weights: Values | None) -> float:
    if weights is None:
        return float(values.sum()) / len(values)
    return float((values * weights).sum() / weights.sum())


def _moments_without_strays(
    values: Values, weights: Values | None, mean: float, deviation: float
) -> tuple[float, float]:
    """One mistyped value inflates the deviation, which would leave the others no room to differ."""
    for _ in range(3):
        near = np.abs(values - mean) <= STRAY * deviation
        if near.all():
            break
        values, weights = values[near], None if weights is None else weights[near]
        moments = _moments(values, weights)
        if (
            not moments[1]
            or _mean(np.asarray(values == np.median(values), np.float64), weights) > 0.5
        ):
            break
        mean, deviation = moments
    return mean, deviation


def _has_far_values(values: Values, weights: Values | None, mean: float, deviation: float) -> bool:
    far = (values < mean - LIMIT * deviation) | (values > mean + LIMIT * deviation)
    if not far.any():
        return False
    excess = np.square((values[far] - mean) / deviation) - LIMIT**2
    if weights is None:
        return bool(excess.sum() > FAR_VARIANCE * len(values))
    return bool((excess * weights[far]).sum() > FAR_VARIANCE * weights.sum())


def _sorted_sample(values: Values, weights: Values | None) -> Values:
    """All the values, each as often as its weight says, or an even sample if those are too many."""
    total = len(values) if weights is None else float(weights.sum())
    count = min(max(len(values), round(min(total, _SAMPLE))), _SAMPLE)
    if weights is None and count == total:
        return np.sort(values)
    # A fixed stride could fall in step with a pattern in the rows.
    within = np.random.default_rng(0).random(count) if count == _SAMPLE else 0.5
    places = (np.arange(count) + within) * (total / count)
    rows = places.astype(np.intp) if weights is None else np.searchsorted(weights.cumsum(), places)
    return np.sort(values[np.minimum(rows, len(values) - 1)])


def _curve_for_tail(ordered: Values, lowest: float, highest: float) -> Curve | None:
    """A curve that is straight among the usual values, if there is a long tail.

    The most extreme values are left out of the judgement, since a stray one is no tail."""
    trim = math.ceil(len(ordered) / 1000) if len(ordered) >= 100 else 0
    inner = ordered[trim : len(ordered) - trim]
    skewness, kurtosis = _shape(inner)
    if abs(skewness) <= LONG_SKEWNESS and kurtosis <= LONG_KURTOSIS:
        return None
    origin = _middle(inner)
    if abs(skewness) > LONG_SKEWNESS:
        origin = float(inner[0] if skewness > 0 else inner[-1])
    distances = np.abs(inner - origin)
    unit = float(np.median(distances[distances > 0]))
    fits = math.isfinite((highest - lowest) / unit)
    return Curve(function="asinh", origin=origin, unit=unit) if fits else None


def _shape(values: Values) -> tuple[float, float]:
    """The skewness and the kurtosis, or zeros for a constant."""
    mean, deviation = _moments(values, None)
    if not deviation:
        return 0.0, 0.0
    scores = (values - mean) / deviation
    squares = scores * scores
    return _mean(squares * scores, None), _mean(squares * squares, None)


def _has_two_humps(scores: Values) -> bool:
    """Whether these sorted standard scores fall in two halves with a real valley between them."""
    count = len(scores)
    below = np.arange(1, count)
    between = np.square(np.cumsum(scores - scores.mean())[:-1]) / (below * (count - below))
    split = int(between.argmax()) + 1
    if between[split - 1] < BETWEEN_HUMPS:
        return False
    # A pile on one value, such as 0, is no hump, and a few whole numbers have valleys everywhere.
    is_piled = (scores[count // 5 :] == scores[: count - count // 5]).any()
    if is_piled or np.count_nonzero(np.diff(scores)) < 11:
        return False
    low, high = scores[split // 2], scores[(split + count) // 2]
    counts = _counts_along(scores, low, high, [0, 1, 0.375, 0.5, 0.625])
    peak, valley = min(counts[:2]), min(counts[2:])
    return peak > 2 * valley and peak - valley > 3 * math.sqrt(peak + valley)


def _counts_along(scores: Values, start: float, end: float, stops: list[float]) -> list[int]:
    """The sorted scores near each stop on the way from `start` to `end`, within an eighth of it."""
    edges = start + (end - start) * np.add(stops, [[-0.125], [0.125]])
    before, after = np.searchsorted(scores, edges).tolist()
    return [b - a for a, b in zip(before, after, strict=True)]


def _far_group_distance(ordered: Values, mean: float, deviation: float) -> float:
    """How far from the median the far ones of these sorted values lie, if they are a
    hump of their own at either end, and otherwise 0.

    A tail thins out all the way. Towards a hump, the values first thin out and then get denser."""
    distances, scores = [0.0], (ordered - mean) / (deviation or math.inf)
    for side in (scores, -scores[::-1]):
        bulk, far = np.split(side, [np.searchsorted(side, LIMIT)])
        if len(far) and len(bulk) and _is_hump(side, bulk, far):
            distances.append(_middle(far) - _middle(bulk))
    return max(distances) * deviation


def _is_hump(scores: Values, bulk: Values, far: Values) -> bool:
    count, start, top = len(scores), _middle(bulk), _middle(far)
    # Beside one value that nearly all rows share, any other is a rare flag and not a group.
    if np.count_nonzero(bulk == start) > 0.9 * len(bulk):
        return False
    steps = np.diff(scores)
    # Between two neighbouring whole numbers there is always a valley.
    if (top - start) / 4 < steps[steps > 0].min():
        return False
    peak, *valleys = _counts_along(scores, start, top, [1, 0.5, 0.625, 0.75])
    if peak < max(2, len(far) / 3):
        return False
    skewness, kurtosis = _shape(scores[: np.searchsorted(scores, (start + top) / 2)])
    if abs(skewness) < 0.5 and kurtosis < 4 and far[0] < far[-1]:
        # The other rows have no tail that these could belong to, and they are not one code.
        return peak >= min(3, count / 50) and peak > 2 * min(valleys[:2])
    # A few values of a long tail can lie together by chance, and so need a wider valley.
    valley = min(valleys[:2]) if peak >= 20 else valleys[0] + valleys[2] * (peak < 10)
    return peak >= fewest_in_group(count) and peak > 4 * valley


def fewest_in_group(rows: int) -> float:
    """Fewer far values than this, beside a tail, are taken for its end or for mistakes."""
    return max(min(5, rows / 50), rows / 1000)


def _gap_in_tail(distances: Values) -> float:
    """The middle of a gap that parts a group from the last tenth of these sorted distances, or 0.

    Even in a tail as long as Pareto's with index 1, the chance that the m farthest values all lie r
    times as far out as any other is only r to the power of −m."""
    tail = distances[len(distances) * 9 // 10 :]
    if not tail[0] > 0:  # Beside one value that nearly all rows share, any other is a rare flag.
        return 0.0
    ratios, beyond = tail[1:] / tail[:-1], np.arange(len(tail) - 1, 0, -1)
    is_gap = (ratios > 2) & (beyond * np.log(ratios) > GAP_EVIDENCE)
    gaps = np.flatnonzero(is_gap & (beyond >= fewest_in_group(len(distances))))
    return float(tail[gaps[0]] * np.sqrt(ratios[gaps[0]])) if len(gaps) else 0.0
