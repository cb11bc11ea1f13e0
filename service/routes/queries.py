"""The query parameters of the routes that take no data."""

from typing import Any, Literal, Self

from fastapi import Request
from pydantic import BaseModel, Field, model_validator

from driftmeans.service.intake.options import Revision, Wait, refuse_unknown
from driftmeans.tables.writers.labels import LabelFormat
from driftmeans.worker.store.records import Status


class Strict(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: dict[str, Any]) -> dict[str, Any]:
        refuse_unknown(given, cls)
        return given


async def refuse_unexpected_query(request: Request) -> None:
    """For the routes that take no query. Those that take one check it against their own model."""
    if request.scope["query_string"]:
        route = request.scope["route"]
        described = (route.openapi_extra or {}).get("parameters", ())
        if not route.dependant.query_params and all(entry["in"] != "query" for entry in described):
            refuse_unknown(request.query_params, Strict)


class JobQuery(Strict, Wait):
    pass


class PageQuery(Strict):
    cursor: str | None = Field(
        None, pattern=r"^[0-9]{1,12}(\.[0-9]{1,12})?$", description="A page's `next_cursor`."
    )
    limit: int = Field(50, ge=1, le=1000, description="The most entries on a page.")


class JobListQuery(PageQuery):
    status: Status | None = Field(None, description="Only jobs with this status.")
    name: str | None = Field(None, description="Only jobs with exactly this name.")
    tag: list[str] = Field([], description="Only jobs with this tag. Repeat it to ask for several.")


class RevisionQuery(Strict):
    revision: Revision | None = Field(None, description="The number of one revision.")


class ExportQuery(RevisionQuery):
    format: Literal["json", "sql"] = Field(
        "json", description="`sql` is one query that gives a table's rows with `cluster` added."
    )
    table: str | None = Field(None, description="For `sql`: the name of the table to label.")
    table_schema: str | None = Field(None, alias="schema", description="For `sql`: its schema.")
    dialect: (
        Literal["duckdb", "postgres", "postgresql", "sqlite", "bigquery", "snowflake"] | None
    ) = Field(None, description="For `sql`: the database. Left out, it is `duckdb`.")

    @model_validator(mode="after")
    def _check_sql_options(self) -> Self:
        if self.format == "sql" and not self.table:
            raise ValueError("format=sql needs `table`, the name of the table to label")
        if self.format != "sql" and (self.table or self.table_schema or self.dialect):
            raise ValueError("`table`, `schema` and `dialect` go with format=sql")
        return self


class CentroidsQuery(Strict):
    format: Literal["json", "csv", "npy"] = Field("json", description="The form of the reply.")


class LabelsQuery(Strict):
    format: LabelFormat = Field("json", description="The form of the reply.")
    offset: int = Field(0, ge=0, description="Rows to skip.")
    limit: int | None = Field(None, ge=0, description="The most rows to return; all by default.")


class TableQuery(Strict):
    format: Literal["csv", "xlsx", "parquet"] = Field("csv", description="The form of the reply.")
