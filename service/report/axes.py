"""One axis of a plot: where a value lies along it, from 0 to 100, and its ticks."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from driftmeans.explain.wording import holds_years, number
from driftmeans.metrics.groups import Floats

# How far outside the bulk of the rows, in widths of that bulk, the frame stops following them.
FAR = 3
# So many ticks of so many characters fit side by side on a phone.
MOST_TICKS, LONGEST_TICK = 5, 8
_LARGE_UNITS = ((1e12, " tn"), (1e9, " bn"), (1e6, " m"))

Tick = tuple[float, str]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[Tick]  # each a value and its label
    note: str = ""  # what a reader must know to read the ticks
    log_unit: float | None = None  # on a logarithmic axis: the size below which it is linear

    def place(self, values: Floats | float) -> Floats:
        low, high, points = (self._stretch(v) for v in (self.low, self.high, values))
        return np.asarray(100 * ((points - low) / (high - low)))

    def _stretch(self, values: Floats | float) -> Floats:
        return np.asarray(values if self.log_unit is None else np.arcsinh(values / self.log_unit))


def data_axis(values: Floats, name: str) -> Axis:
    """Logarithmic if a long tail would press most rows against one edge."""
    median, tail = np.quantile(values, [0.5, 0.98])
    if len(values) >= 50 and values.min() >= 0 and median > 0 and tail > 8 * median:
        return _logarithmic_axis(values)
    low, high = frame(values)
    whole = bool((values == np.floor(values)).all())
    return linear_axis(low, high, whole=whole, years=whole and holds_years(name, low, high))


def linear_axis(low: float, high: float, *, whole: bool = False, years: bool = False) -> Axis:
    values = round_values(low, high, whole=whole)
    unit, suffix = next((u for u in _LARGE_UNITS if u[0] <= max(-low, high) < 1e15), (1, ""))
    labels = [number(v / unit, digits=12, year=years) + suffix * bool(v) for v in values]
    if max(map(len, labels), default=0) <= LONGEST_TICK:
        return Axis(low, high, list(zip(values, labels, strict=True)))
    # The values are too long to write out, so the ticks count steps from the first.
    step = values[1] - values[0] if values[1:] else high - low
    note = f"in steps of {number(step)} from {number(values[0], digits=16)}"
    return Axis(low, high, [(value, str(i)) for i, value in enumerate(values)], note)


def labelled_axis(low: float, high: float, label: Callable[[float], str]) -> Axis:
    return Axis(low, high, [(value, label(value)) for value in round_values(low, high)])


def round_values(low: float, high: float, *, whole: bool = False) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten."""
    power = math.floor(math.log10((high - low) / MOST_TICKS))
    power = max(power, 0) if whole else power
    step = next(s for s in (1, 2, 5, 10, 20) if (high - low) / (s * 10.0**power) < MOST_TICKS)
    first, last = math.ceil(low / (step * 10.0**power)), math.floor(high / (step * 10.0**power))
    return [float(f"{step * multiple}e{power}") for multiple in range(first, last + 1)]


def frame(values: Floats, *, far: float = FAR) -> tuple[float, float]:
    """Limits that leave out a few far rows, if they would squeeze all others into a corner."""
    low, high = np.quantile(values, [0.02, 0.98], method="nearest")
    if high > low:
        values = values[
            (values >= low - far * (high - low)) & (values <= high + far * (high - low))
        ]
    low, high = values.min(), values.max()
    margin = max(0.05 * (high - low), 1e-15 * abs(high)) if high > low else abs(high) / 10 or 1
    return float(low - margin), float(high + margin)


def _logarithmic_axis(values: Floats) -> Axis:
    least, most = float(np.quantile(values[values > 0], 0.01)), float(values.max())
    powers = range(math.ceil(math.log10(least)), math.floor(math.log10(1.3 * most)) + 1)
    ticks = []
    for power in powers[:: -(-len(powers) // (MOST_TICKS - 1)) or 1]:
        value = float(f"1e{power}")
        unit, suffix = next((u for u in _LARGE_UNITS if u[0] <= value < 1e15), (1, ""))
        ticks.append((value, number(value / unit) + suffix))
    low = float(values.min()) * 0.7 - least / 10
    return Axis(low, 1.3 * most, ticks, "on a logarithmic scale", log_unit=least / 2)
