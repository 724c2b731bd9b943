"""The kinds of work: how deltactl is told to do each, and which rows must come of it."""

import shlex
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from shapes.predicates import Condition, Value, literal, matches, sql_of


@dataclass(frozen=True)
class Write:
    file: str
    partition_by: str | None = None

    def command(self) -> str:
        return f"append {{t}} {{d}}/{self.file}" + (f" --partition-by {self.partition_by}" if self.partition_by else "")


@dataclass(frozen=True)
class Scan:
    where: list[Condition] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)

    def command(self) -> str:
        columns = f" --columns {','.join(self.columns)}" if self.columns else ""
        return f"scan {{t}}{columns}{where_flag(self.where)} --format arrow"

    def result(self, rows: pa.Table) -> pa.Table:
        chosen = rows.select(self.columns) if self.columns else rows
        return chosen.filter(matches(rows, self.where)) if self.where else chosen


@dataclass(frozen=True)
class Delete:
    where: list[Condition]

    def command(self) -> str:
        return f"delete {{t}}{where_flag(self.where)}"

    def result(self, rows: pa.Table) -> pa.Table:
        return rows.filter(pc.invert(matches(rows, self.where)))


@dataclass(frozen=True)
class Update:
    where: list[Condition]
    column: str
    type: pa.DataType
    value: Value

    def command(self) -> str:
        assignment = f"{self.column}={literal(self.value, self.type)}"
        return f"update {{t}} --set {quoted(assignment)}{where_flag(self.where)}"

    def result(self, rows: pa.Table) -> pa.Table:
        values = pc.if_else(matches(rows, self.where), pa.scalar(self.value, self.type), rows[self.column])
        return rows.set_column(rows.column_names.index(self.column), self.column, values)


@dataclass(frozen=True)
class Merge:
    """An upsert of a share of the rows, picked at random. A tenth of its source is new."""

    file: str
    keys: list[str]
    share: float

    def command(self) -> str:
        return f"merge {{t}} {{d}}/{self.file} --on {','.join(self.keys)}"

    def source_and_result(self, random: Generator, rows: pa.Table) -> tuple[pa.Table, pa.Table]:
        count = max(1, round(self.share * len(rows)))
        picked, new = random.choice(len(rows), count, replace=False), count // 10
        source = rows.take(random.integers(0, len(rows), count))
        for key in self.keys:
            values = rows[key].take(picked)
            if key == self.keys[0]:
                values = pa.chunked_array([*unused_keys(values[:new], rows[key]).chunks, *values[new:].chunks])
            source = source.set_column(source.column_names.index(key), key, values)
        kept = np.ones(len(rows), np.bool_)
        kept[picked[new:]] = False
        return source, pa.concat_tables([rows.filter(kept), source])


def unused_keys(keys: pa.ChunkedArray, used: pa.ChunkedArray) -> pa.ChunkedArray:
    if keys.type == pa.string():
        return pc.binary_join_element_wise(keys, "new", "-")
    return pc.add(keys, pc.max(used).as_py() + 1)


def quoted(word: str) -> str:
    """SQL is full of single quotes, and so reads better in double ones."""
    return shlex.quote(word) if set(word) & set('"$`\\!') else f'"{word}"'


def where_flag(where: list[Condition]) -> str:
    return f" --where {quoted(sql_of(where))}" if where else ""


Task = Write | Scan | Delete | Update | Merge
