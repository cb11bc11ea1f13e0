"""A cluster's colour follows from its number, so that it too is the same from run to run."""

import colorsys

# Paul Tol's muted and vibrant schemes, ordered so that the first few differ most.
FIRST = (
    *("#0077bb", "#ee7733", "#009988", "#cc3311", "#aa4499"),
    *("#999933", "#33bbee", "#882255", "#332288", "#ddaa33"),
)
GOLDEN_TURN = 0.381966
LOW, HIGH = "33 102 172", "202 60 37"
# Standard deviations at which a heat map cell has its full colour.
SATURATED = 2.0


def cluster_colour(number: int) -> str:
    if number < len(FIRST):
        return FIRST[number]
    lightness = (0.36, 0.5, 0.62)[number % 3]
    channels = colorsys.hls_to_rgb(number * GOLDEN_TURN % 1, lightness, 0.6)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def heat_colour(contrast: float) -> str:
    """Translucent, and never so dark that black figures cannot be read on it."""
    opacity = 0.55 * min(abs(contrast) / SATURATED, 1)
    return f"rgb({HIGH if contrast > 0 else LOW}/{opacity:.2f})"
