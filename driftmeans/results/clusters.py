"""What the report says about one cluster."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from driftmeans.results.topics import TypicalText


class Trait(BaseModel):
    """A feature that sets a cluster apart."""

    feature: str
    direction: Literal["high", "low"]
    strength: float = Field(description="Standard deviations from the mean of all rows.")


class CommonValue(BaseModel):
    value: str
    count: int
    share: float = Field(description="Of the cluster's rows.")


class NearRow(BaseModel):
    row: int = Field(description="Position in `labels`, from 0.")
    id: str | int | float | None
    distance: float


class Quartiles(BaseModel):
    """The values that some rows have in one column. Dates are given as ISO 8601 text."""

    q1: float | str | None
    median: float | str | None
    q3: float | str | None
    mean: float | str | None
    missing: float = Field(description="The share of the rows that are blank.")


class NumberProfile(Quartiles):
    """A cluster's numbers or dates in one column, beside those of all rows."""

    kind: Literal["number", "flag", "date"] = Field(
        description="A flag is 0 or 1, so its `mean` is the share of rows that have it."
    )
    overall: Quartiles
    contrast: float = Field(
        description="How far the cluster's mean rank lies above that of all rows, in standard "
        "deviations of the ranks."
    )


class OverRepresented(CommonValue):
    overall_share: float = Field(description="Of all rows.")
    lift: float = Field(description="`share` ÷ `overall_share`.")


class CategoryProfile(BaseModel):
    """The values of one column that a cluster has clearly more often than all rows do."""

    kind: Literal["category"]
    over_represented: list[OverRepresented] = Field(description="The clearest first.")


class OrderedProfile(BaseModel):
    """The same for answers that have an order, with the one in the middle."""

    kind: Literal["ordered"]
    over_represented: list[OverRepresented]
    median: str | None
    overall_median: str | None
    contrast: float = Field(description="As for numbers.")


ColumnProfile = Annotated[
    NumberProfile | CategoryProfile | OrderedProfile, Field(discriminator="kind")
]


class Condition(BaseModel):
    """A test of one cell. A blank cell fails every test."""

    column: str
    operator: Literal[">", "<=", "in", "not in", "includes", "excludes"] = Field(
        description="`includes` and `excludes` test a multi-select answer for one choice."
    )
    value: float | str | list[str] = Field(description="In the data's units. A date is ISO 8601.")


class Rule(BaseModel):
    """A few conditions that together pick out a cluster's rows as well as they can."""

    text: str = Field(description="Such as `income over 60,000 and no children`.")
    conditions: list[Condition] = Field(description="A row must meet them all.")
    precision: float = Field(
        description="Of the rows that meet the rule, the share in the cluster."
    )
    recall: float = Field(description="Of the cluster's rows, the share that meet the rule.")


class ClusterProfile(BaseModel):
    cluster: int
    name: str | None = Field(None, description="Short, and unlike any other cluster's.")
    description: str = Field(description="One line, such as `high income, low spending`.")
    size: int = Field(description="Rows in the cluster.")
    share: float = Field(description="Of all labelled rows, by weight if rows have weights.")
    stability: float | None = Field(
        None,
        description="Mean Jaccard overlap with its best match in refits on resamples. From 0.85 it "
        "is very stable. Under 0.6, do not rely on it.",
    )
    inertia: float
    radius: float = Field(description="Distance from the centroid to the farthest row.")
    mean_distance: float
    silhouette: float | None
    centroid: dict[str, float] = Field(description="In the data's units.")
    distinguishing_features: list[Trait] = Field(description="Strongest first.")
    common_values: dict[str, list[CommonValue]] = Field(description="For each text column.")
    nearest_rows: list[NearRow] = Field(description="The rows nearest the centroid.")
    profile: dict[str, ColumnProfile] = Field(
        default_factory=dict, description="By column, also those that did not steer."
    )
    rule: Rule | None = Field(None, description="Null if no column can say where the cluster lies.")
    keywords: list[str] = Field(
        default_factory=list,
        description="Words and phrases that set its texts apart, the most telling first. Empty "
        "unless text, or an embedding beside a text column, steered.",
    )
    typical_texts: list[TypicalText] = Field(
        default_factory=list, description="Of the rows nearest the centroid, each text once."
    )
