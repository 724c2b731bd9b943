"""Filters, spelt for each engine."""

import operator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import reduce

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa

Value = bool | int | float | Decimal | str | date | datetime

COMPARISONS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">=": operator.ge}


def literal(value: Value, kind: pa.DataType, for_delta_rs: bool = False) -> str:
    match value:
        case Decimal() if for_delta_rs:  # or it would take the literal for a float
            return f"CAST('{value:f}' AS DECIMAL({kind.precision}, {kind.scale}))"
        case Decimal():
            return f"{value:f}"
        case float():
            return f"{value:.17e}"
        case str() | datetime():
            return f"'{value}'"
        case date():
            return f"DATE '{value}'"
        case _:
            return str(value).lower()


@dataclass(frozen=True)
class Condition:
    column: str
    type: pa.DataType
    operator: str  # one of COMPARISONS, or IN, or LIKE
    values: list[Value]

    def sql(self, for_delta_rs: bool) -> str:
        operand = ", ".join(literal(value, self.type, for_delta_rs) for value in self.values)
        return f"{self.column} IN ({operand})" if self.operator == "IN" else f"{self.column} {self.operator} {operand}"

    def polars(self) -> pl.Expr:
        column = pl.col(self.column)
        if self.operator == "LIKE":
            return polars_like(column, str(self.values[0]))
        values = pl.Series(pa.array(self.values, self.type))
        if self.operator == "IN":
            return column.is_in(values.implode())
        comparison: pl.Expr = COMPARISONS[self.operator](column, pl.lit(self.values[0], values.dtype))
        return comparison


def polars_like(column: pl.Expr, pattern: str) -> pl.Expr:
    """Patterns hold only letters, digits and spaces between their percent signs."""
    match pattern.split("%"):
        case [prefix, ""]:
            return column.str.starts_with(prefix)
        case ["", part, ""]:
            return column.str.contains(part, literal=True)
        case ["", *parts, ""]:
            return column.str.contains(".*".join(parts))
    raise ValueError(f"no Polars expression for LIKE '{pattern}'")


def sql_of(conditions: list[Condition], for_delta_rs: bool = False) -> str:
    return " AND ".join(condition.sql(for_delta_rs) for condition in conditions)


def polars_of(conditions: list[Condition]) -> pl.Expr:
    return reduce(operator.and_, (condition.polars() for condition in conditions))


def matches(rows: pa.Table, conditions: list[Condition]) -> pa.Array:
    """Which rows pass, according to DuckDB. They go by number, as it reorders them for a long IN."""
    columns = rows.select(sorted({condition.column for condition in conditions}))
    with duckdb.connect() as connection:
        connection.register("t", columns.append_column("position", pa.array(np.arange(len(rows)))))
        positions = connection.sql(f"select position from t where {sql_of(conditions)}").to_arrow_table().column(0)
    passes = np.zeros(len(rows), np.bool_)
    passes[positions.to_numpy()] = True
    return pa.array(passes)
