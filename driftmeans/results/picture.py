"""The data behind the plots of the report page."""

from pydantic import BaseModel, Field


class Picture(BaseModel):
    """What the HTML page draws beyond the report: a flat view of a sample, and the heat map."""

    axes: tuple[str, str]
    x: list[float]
    y: list[float]
    labels: list[int]
    centres: list[tuple[float, float]]
    heat_features: list[str]
    heat: list[list[float]] = Field(description="By cluster: standard deviations from the mean.")
