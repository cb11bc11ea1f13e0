"""Places drawn as on a map: north is up, and a kilometre is as long one way as the other."""

import math
from dataclasses import dataclass, replace

import numpy as np

from driftmeans.explain.profiles import unwrap_longitudes
from driftmeans.explain.wording import number
from driftmeans.metrics.groups import Floats
from driftmeans.results.picture import Places
from driftmeans.service.report.axes import Axis, frame, labelled_axis, round_values
from driftmeans.service.report.plots import Plot, dot_plot, place

KM_A_DEGREE = 111.2
# The map's height over its width follows the places, between these limits.
FLATTEST, TALLEST = 0.5, 1.0


@dataclass(frozen=True)
class Map:
    plot: Plot
    km_across: float
    pole: str | None = None  # the pole that the map looks down on, if any


def draw_map(places: Places, numbers: list[int], numbered: set[int]) -> Map | None:
    if not places.labels:
        return None
    known = zip(numbers, places.centres, strict=True)
    centres = {number: centre for number, centre in known if centre and number in numbered}
    # The clusters' centres come after the rows, and are projected with them.
    rows = np.column_stack([places.latitudes, places.longitudes])
    latitudes, longitudes = np.vstack([rows, *centres.values()]).T
    longitudes = unwrap_longitudes((longitudes + 180) % 360 - 180)
    is_polar = latitudes.min() > 50 or latitudes.max() < -50
    if is_polar and np.ptp(longitudes) > 120:
        return _polar_map(latitudes, longitudes, places.labels, list(centres))
    return _flat_map(latitudes, longitudes, places.labels, list(centres))


def _flat_map(latitudes: Floats, longitudes: Floats, labels: list[int], numbers: list[int]) -> Map:
    """Equirectangular, and true to scale at its middle latitude."""
    (west, east), (south, north) = frame(longitudes), frame(latitudes)
    shrink = max(math.cos(math.radians((south + north) / 2)), 0.01)
    height = min(max((north - south) / ((east - west) * shrink), FLATTEST), TALLEST)
    width = max((east - west) * shrink, (north - south) / height)
    across = labelled_axis(*_around((west + east) / 2, width / shrink), _longitude)
    up = labelled_axis(*_around((south + north) / 2, width * height), _latitude)
    up = replace(up, ticks=[tick for tick in up.ticks if abs(tick[0]) <= 90])
    points = np.column_stack([longitudes, latitudes])
    return Map(_plot(points, labels, numbers, (across, up), height), width * KM_A_DEGREE)


def _polar_map(latitudes: Floats, longitudes: Floats, labels: list[int], numbers: list[int]) -> Map:
    """Azimuthal equidistant, with Greenwich at the bottom in the north and the top in the south."""
    side = 1 if latitudes[0] > 0 else -1

    def project(from_pole: Floats | float, longitudes: Floats) -> Floats:
        angles = np.radians(longitudes)
        return np.column_stack([from_pole * np.sin(angles), -side * from_pole * np.cos(angles)])

    reach = 1.1 * float((90 - side * latitudes).max()) or 1.0
    axes = (Axis(-reach, reach, []), Axis(-reach, reach, []))
    plot = _plot(project(90 - side * latitudes, longitudes), labels, numbers, axes, 1.0)
    grid, captions = "M50 0v100M0 50h100", []
    for from_pole in round_values(0, reach)[1:]:
        ring = place(project(from_pole, np.arange(0.0, 361, 5)), axes)
        grid += "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in ring)
        x, y = ring[9].round(1).tolist()  # on the diagonal, clear of the meridians
        captions.append((x, y, _latitude(side * (90 - from_pole))))
    meridians = np.array([0.0, 90, 180, -90])
    for (x, y), degrees in zip(
        place(project(0.9 * reach, meridians), axes), meridians, strict=True
    ):
        captions.append((round(x, 1), round(y, 1), _longitude(degrees)))
    pole = "North Pole" if side > 0 else "South Pole"
    return Map(replace(plot, grid=grid, captions=captions), 2 * reach * KM_A_DEGREE, pole)


def _plot(
    points: Floats, labels: list[int], numbers: list[int], axes: tuple[Axis, Axis], height: float
) -> Plot:
    centres = {n: (x, y) for n, (x, y) in zip(numbers, points[len(labels) :], strict=True)}
    return dot_plot(points[: len(labels)], labels, centres, axes=axes, heights=(height, height))


def _around(middle: float, length: float) -> tuple[float, float]:
    return middle - length / 2, middle + length / 2


def _latitude(degrees: float) -> str:
    return f"{number(abs(degrees), digits=9)}°{'N' * (degrees > 0)}{'S' * (degrees < 0)}"


def _longitude(degrees: float) -> str:
    degrees = (degrees + 180) % 360 - 180
    side = "" if degrees in (0, -180) else "E" if degrees > 0 else "W"
    return f"{number(abs(degrees), digits=9)}°{side}"
