"""Bring centroids from one encoder's scaled space into another's."""

import numpy as np
from numpy.typing import NDArray

from driftmeans.features.encoder import Encoder
from driftmeans.features.encoders.base import Values


def convert_centroids(
    scaled: Values, means: Values, *, old: Encoder, new: Encoder
) -> tuple[NDArray[np.intp], Values]:
    """The dimensions of `new` that both encoders have, and the centroids in those dimensions.

    `scaled` is in the space of `old`, and `means` holds the same centroids in the data's units. The
    result may hold infinities, where the two spaces lie too far apart."""
    theirs = {name: j for j, name in enumerate(old.features)}
    converted = _through_data_units(scaled, means, theirs, old, new)
    shared: list[int] = []
    earlier = dict(
        zip(
            (column.name for column in old.inputs),
            zip(old.inputs, old.spans, strict=True),
            strict=True,
        )
    )
    linear = _linear_dimensions(old)
    for column, span in zip(new.inputs, new.spans, strict=True):
        dimensions = range(span.start, span.stop)
        before, old_span = earlier.get(column.name, (None, span))
        if before == column:
            converted[:, span] = scaled[:, old_span]
            shared += dimensions
        elif column.kind == "text" and getattr(before, "vectoriser", None) != column.vectoriser:
            continue  # The dimensions of another vectoriser mean something else.
        elif len(dimensions) != len(column.features):
            shared += dimensions if theirs.keys() >= set(column.features) else []
        else:
            for j, name, now in zip(
                dimensions, column.features, column.linear_scaling(), strict=True
            ):
                shared += [j] if name in theirs else []
                if now and name in linear:
                    # The offsets meet first, so that values far from zero lose nothing on the way.
                    (offset, divisor), (old_j, old_offset, old_divisor) = now, linear[name]
                    with np.errstate(over="ignore", invalid="ignore"):
                        converted[:, j] = scaled[:, old_j] * (old_divisor / divisor)
                        converted[:, j] += (old_offset - offset) / divisor
    return np.array(shared, np.intp), converted.take(np.array(shared, np.intp), axis=1)


def _through_data_units(
    scaled: Values, means: Values, theirs: dict[str, int], old: Encoder, new: Encoder
) -> Values:
    """A tamed centroid stands for a typical value, and a linear one for the mean."""
    typical, points = old.to_data_units(scaled), np.zeros((len(scaled), len(new.features)))
    for j, (name, divisor) in enumerate(zip(new.features, new.scaling().divisor, strict=True)):
        if name in theirs:
            points[:, j] = (typical if divisor is None else means)[:, theirs[name]]
    with np.errstate(over="ignore", invalid="ignore"):
        return new.to_scaled(points, normalise=False)


def _linear_dimensions(encoder: Encoder) -> dict[str, tuple[int, float, float]]:
    """The dimension, the offset and the divisor of each feature that has those."""
    return {
        name: (span.start + j, *linear)
        for column, span in zip(encoder.inputs, encoder.spans, strict=True)
        for j, (name, linear) in enumerate(
            zip(column.features, column.linear_scaling(), strict=True)
        )
        if linear
    }
