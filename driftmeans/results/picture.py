"""The data behind the plots of the report page."""

from pydantic import BaseModel, Field


class Places(BaseModel):
    """A sample of the rows on the globe, in degrees."""

    latitudes: list[float]
    longitudes: list[float]
    labels: list[int]
    centres: list[tuple[float, float] | None] = Field(description="Latitude, then longitude.")


class Picture(BaseModel):
    """A flat view of a sample of the rows. Centres are in order of number."""

    axes: tuple[str, str] | None = Field(description="Null where the map shows all that steered.")
    x: list[float]
    y: list[float]
    labels: list[int]
    centres: list[tuple[float, float] | None]
    places: Places | None = None
    # Format 1 has these in place of the clusters' profiles.
    heat_features: list[str] = Field(default_factory=list)
    heat: list[list[float]] = Field(
        default_factory=list, description="By cluster: standard deviations from the mean."
    )


COMPONENT_AXIS = "First principal component"  # how the first axis of a projection begins
STRIP_AXIS = "cluster"  # the second axis, where only one column steered
