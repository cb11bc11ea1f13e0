"""The whole query: encode each row, measure its distance to every centroid, and take the least."""

from collections.abc import Sequence

from sqlglot import exp

from driftmeans.errors import InvalidOption
from driftmeans.explain.sql.cells import Cells
from driftmeans.explain.sql.encoders import encode
from driftmeans.explain.sql.expressions import (
    SOURCE,
    Expression,
    Stages,
    formula,
    joined,
    least,
    literal,
    lookup,
    quoted,
)
from driftmeans.model import Model
from driftmeans.tables.names import free_name

# Clusters times dimensions. More would take the query past BigQuery's limit of a megabyte.
_MOST_TERMS = 15_000
# PostgreSQL allows 1,664 columns in a SELECT.
_MOST_COLUMNS = 1_600


def to_sql(model: Model, *, dialect: str, table: str, schema: str | None = None) -> str:
    """One query that returns the table's rows with their cluster added.

    `dialect` is sqlglot's name: duckdb, postgres, sqlite, bigquery or snowflake.
    """
    encoder, k = model.encoder, len(model.clusters)
    if k * len(encoder.dimensions) > _MOST_TERMS:
        raise _too_large(model, f"{_MOST_TERMS:,} terms, one for each cluster in each dimension")
    cells = Cells(encoder.layout, dialect)
    label = _label(model, cells)
    if len(cells.stages.names) > _MOST_COLUMNS:
        raise _too_large(model, f"{_MOST_COLUMNS:,} intermediate columns")

    source = exp.Table(
        this=quoted(table, dialect),
        db=None if schema is None else quoted(schema, dialect),
        alias=exp.TableAlias(this=exp.to_identifier(SOURCE)),
    )
    name = quoted(free_name("cluster", [name.lower() for name in encoder.layout.names]), dialect)
    select = _beside_each_row if dialect in ("postgres", "sqlite") else _over_all_rows
    return select(source, cells.stages, label, name).sql(dialect, copy=False, pretty=True) + "\n"


def _too_large(model: Model, limit: str) -> InvalidOption:
    return InvalidOption(
        f"SQL cannot express this model: its {len(model.clusters):,} clusters in "
        f"{len(model.encoder.dimensions):,} dimensions need more than the {limit} that databases "
        "take. Label the rows with predict."
    )


def _label(model: Model, cells: Cells) -> Expression:
    encoder, define = model.encoder, cells.stages.define
    parts = [encode(part, cells) for column in encoder.inputs for part in column.parts]
    row: list[Expression] = [
        define(formula("CAST(x AS DOUBLE)", x=x)) for part in parts for x in part.dimensions
    ]
    if encoder.cosine:
        # A row of zeros has no direction. Its length is NULL, and so is its label.
        length = define(formula("NULLIF(SQRT(s), 0)", s=_squared_distance(row, [0] * len(row))))
        row = [define(formula("x / n", x=x, n=length)) for x in row]
    distances = [_squared_distance(row, centroid) for centroid in model.scaled_centroids.tolist()]
    costs = list(map(define, _with_prices(distances, model, cells)))
    # As in predict, an exact tie goes to the earlier entry.
    nearest = lookup(least(costs), zip(costs, model.clusters, strict=True))
    gaps = [formula("p IS NULL", p=part.present) for part in parts]
    unusable = joined(exp.And if encoder.missing == "mean" else exp.Or, gaps)
    return formula("CASE WHEN u THEN NULL ELSE n END", u=unusable, n=nearest)


def _with_prices(distances: list[Expression], model: Model, cells: Cells) -> list[Expression]:
    """Size limits move the borders: each cluster has a price, which a heavy row heeds less."""
    if not (model.prices and any(model.prices)):
        return distances
    weight: Expression | float = 1
    if model.mean_weight and (column := model.encoder.weight_column):
        relative = "CASE WHEN w >= 0 THEN w / mean ELSE 1 END"
        given = cells.number(column, [])
        weight = cells.stages.define(formula(relative, w=given, mean=model.mean_weight))
    return [
        formula("w * d + price", w=weight, d=distance, price=price)
        for distance, price in zip(distances, model.prices, strict=True)
    ]


def _squared_distance(row: Sequence[Expression], point: Sequence[float]) -> Expression:
    def square(x: Expression, value: float) -> Expression:
        kind = exp.Add if value < 0 else exp.Sub
        difference = kind(this=x.copy(), expression=literal(abs(value))) if value else x.copy()
        return exp.Anonymous(this="POWER", expressions=[difference, literal(2)])

    return joined(exp.Add, list(map(square, row, point)))


def _from(source: exp.Table | exp.Select | None, *columns: Expression) -> exp.Select:
    select = exp.Select(expressions=list(columns))
    if isinstance(source, exp.Select):
        return select.from_(source.subquery("stage", copy=False), copy=False)
    return select if source is None else select.from_(source, copy=False)


def _over_all_rows(
    source: exp.Table, stages: Stages, label: Expression, name: exp.Identifier
) -> exp.Select:
    """Each stage adds its columns to the table's, and the last leaves them out again."""
    rows: exp.Table | exp.Select = source
    for stage in stages.stages:
        rows = _from(rows, exp.Star(), *stage)
    kept = exp.Star(except_=[exp.column(name) for name in stages.names])
    return _from(rows, kept, exp.Alias(this=label, alias=name))


def _beside_each_row(
    source: exp.Table, stages: Stages, label: Expression, name: exp.Identifier
) -> exp.Select:
    """The stages as a subquery of one row, for databases whose * can leave no column out."""
    row = None
    for stage in stages.stages:
        row = _from(row, *([exp.Star()] if row else []), *stage)
        # The offset keeps the planner from copying a value's expression to each of its uses.
        row = row.limit(1, copy=False).offset(0, copy=False)
    return _from(
        source, exp.Star(), exp.Alias(this=exp.Subquery(this=_from(row, label)), alias=name)
    )
