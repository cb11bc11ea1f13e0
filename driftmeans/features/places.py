"""Which pairs of columns are places: those named, those of `match`, and those inferred."""

from driftmeans.errors import InvalidData, InvalidOption
from driftmeans.features.encoders import (
    Place,
)
from driftmeans.features.encoders.place import LATITUDES, LONGITUDES
from driftmeans.features.groups import find_places
from driftmeans.features.inference import missing_codes
from driftmeans.features.refusals import not_degrees
from driftmeans.features.request import Request
from driftmeans.features.roles import Roles


def choose_places(request: Request, roles: Roles) -> list[Place]:
    pairs = _named(request)
    pairs += [(c.latitude, c.longitude) for c in request.matched.values() if isinstance(c, Place)]
    places: list[Place] = []
    for pair in pairs + _inferred(request, roles):
        found = set(map(roles.of, pair))
        is_taken = any(name in place.columns for place in places for name in pair)
        if "feature" in found and found <= {"feature", "constant"} and not is_taken:
            first, second = (missing_codes(request.by_name[name]) for name in pair)
            places.append(
                Place(
                    name=", ".join(pair), latitude=pair[0], longitude=pair[1], codes=(first, second)
                )
            )
    return places


def _inferred(request: Request, roles: Roles) -> list[tuple[str, str]]:
    if request.scale != "auto":
        return []
    # Places along one parallel have a constant latitude.
    usable = ("feature", "constant") if request.leaves_columns_open else ("feature",)
    settled = {*(request.options.log or ()), *request.matched}
    columns = request.summary.columns
    return find_places([c for c in columns if roles.of(c.name) in usable and c.name not in settled])


def _named(request: Request) -> list[tuple[str, str]]:
    latitude, longitude = request.options.latitude_column, request.options.longitude_column
    if latitude is None and longitude is None:
        return []
    if latitude is None or longitude is None:
        raise InvalidOption("A place needs both `latitude_column` and `longitude_column`.")
    by_name = request.by_name
    for name, (low, high) in ((latitude, LATITUDES), (longitude, LONGITUDES)):
        if name not in by_name or by_name[name].kind != "number":
            raise InvalidData(f"Column {name!r} is part of a place, so it must hold degrees.")
        for value in (by_name[name].minimum, by_name[name].maximum):
            if not low <= value <= high:
                raise not_degrees(name, value, low, high)
    return [(latitude, longitude)]
