"""The query parameters of the routes that take no data."""

from typing import Any, Literal

from pydantic import BaseModel, Field, model_validator

from driftmeans.service.intake.options import Wait, refuse_unknown
from driftmeans.worker.store.records import Status


class Strict(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: dict[str, Any]) -> dict[str, Any]:
        refuse_unknown(given, cls)
        return given


class JobQuery(Strict, Wait):
    pass


class ListQuery(Strict):
    status: Status | None = Field(None, description="Only jobs with this status.")
    cursor: str | None = Field(
        None, pattern=r"^[0-9]{1,12}(\.[0-9]{1,12})?$", description="A page's `next_cursor`."
    )
    limit: int = Field(50, ge=1, le=1000, description="Jobs on a page.")


class ArrayQuery(Strict):
    format: Literal["json", "csv", "npy"] = Field("json", description="The form of the reply.")


class LabelsQuery(ArrayQuery):
    offset: int = Field(0, ge=0, description="Rows to skip.")
    limit: int | None = Field(None, ge=0, description="The most rows to return; all by default.")


class TableQuery(Strict):
    format: Literal["csv", "xlsx", "parquet"] = Field("csv", description="The form of the reply.")


class ReportQuery(Strict):
    format: Literal["json", "html"] = Field("json", description="`html` is a page with plots.")
