"""The jobs that a seed draws for a table. Their literals are values of the table."""

import re
from collections.abc import Callable
from functools import partial

import pyarrow as pa
from numpy.random import Generator

from shapes.chance import log_uniform, one_of
from shapes.columns import Column, Leaf
from shapes.predicates import Condition, Value
from shapes.tasks import Delete, Merge, Scan, Update, Write
from shapes.workload import Draft, fixed

KEY = "id"
GOAL = 1.0
LONGEST_LITERAL = 64

Filter = Callable[[Generator, pa.Table], list[Condition]]


def has_literals(leaf: Leaf) -> bool:
    return leaf.type != pa.binary() and not (leaf.is_text and leaf.length > LONGEST_LITERAL)


def is_ordered(leaf: Leaf) -> bool:
    return has_literals(leaf) and leaf.type != pa.bool_()


def is_listable(leaf: Leaf) -> bool:
    return is_ordered(leaf) and not pa.types.is_floating(leaf.type) and not pa.types.is_timestamp(leaf.type)


def is_assignable(leaf: Leaf) -> bool:
    """The engines share no literal of a timestamp that is not a string."""
    return has_literals(leaf) and not pa.types.is_timestamp(leaf.type)


def sample(column: str, count: int, random: Generator, rows: pa.Table) -> tuple[str, pa.DataType, list[Value]]:
    """Values in ascending order. The key stands in for a column that has only nulls."""
    column = column if rows[column].null_count < len(rows) else KEY
    values = rows[column].drop_null()
    return column, values.type, values.take(random.integers(0, len(values), count)).sort().to_pylist()


def in_range(column: str, share: float, random: Generator, rows: pa.Table) -> list[Condition]:
    column, kind, values = sample(column, 5_000, random, rows)
    span = int(share * len(values))
    low = int(random.integers(len(values) - span))
    return [Condition(column, kind, ">=", [values[low]]), Condition(column, kind, "<=", [values[low + span]])]


def among(column: str, count: int, random: Generator, rows: pa.Table) -> list[Condition]:
    column, kind, values = sample(column, count, random, rows)
    return [Condition(column, kind, "IN" if count > 1 else "=", list(dict.fromkeys(values)))]


def like(column: str, random: Generator, rows: pa.Table) -> list[Condition]:
    column, kind, (value,) = sample(column, 1, random, rows)
    pieces = re.findall("[A-Za-z0-9]{1,4}", str(value))
    if kind != pa.string() or not pieces:
        return [Condition(column, kind, "=", [value])]
    patterns = [f"%{one_of(random, pieces)}%"]
    patterns += [f"{pieces[0]}%"] if str(value).startswith(pieces[0]) else []
    patterns += [f"%{pieces[len(pieces) // 2 - 1]}%{pieces[-1]}%"] if len(pieces) > 1 else []
    return [Condition(column, kind, "LIKE", [one_of(random, patterns)])]


def all_of(filters: list[Filter], random: Generator, rows: pa.Table) -> list[Condition]:
    return [condition for part in filters for condition in part(random, rows)]


def scan(where: Filter, random: Generator, rows: pa.Table) -> Scan:
    return Scan(where(random, rows))


def delete(where: Filter, random: Generator, rows: pa.Table) -> Delete:
    return Delete(where(random, rows))


def update(where: Filter, column: str, random: Generator, rows: pa.Table) -> Update:
    column, kind, (value,) = sample(column, 1, random, rows)
    return Update(where(random, rows), column, kind, value)


def draw_jobs(
    random: Generator, table: str, columns: dict[str, Column], partition_by: str | None
) -> dict[str, tuple[Draft, float]]:
    leaves = {name: leaf for name, leaf in columns.items() if isinstance(leaf, Leaf) and leaf.cardinality != "constant"}

    def suited(test: Callable[[Leaf], bool]) -> list[str]:
        return [name for name, leaf in leaves.items() if test(leaf)]

    def some_range(least: float, most: float) -> Filter:
        return partial(in_range, one_of(random, suited(is_ordered)), log_uniform(random, least, most))

    filters: dict[str, Filter] = {
        "range": some_range(0.001, 0.5),
        "equal": partial(among, one_of(random, suited(has_literals)), 1),
        "in": partial(among, one_of(random, suited(is_listable)), round(log_uniform(random, 3, 1_000))),
        "and": partial(all_of, [some_range(0.1, 0.7) for _ in range(random.integers(2, 4))]),
    }
    if strings := suited(lambda leaf: bool(leaf.type == pa.string())):
        filters["like"] = partial(like, one_of(random, strings))
    projected = random.permutation(list(columns))[: round(log_uniform(random, 1, max(1, len(columns) / 2)))]
    jobs = {
        "write": fixed(Write(f"{table}.parquet", partition_by)),
        "scan": fixed(Scan()),
        "project": fixed(Scan(columns=projected.tolist())),
    }
    for kind in random.permutation(list(filters))[: random.integers(2, 4)]:
        jobs[f"filter-{kind}"] = partial(scan, filters[kind])
    if random.random() < 0.5:
        jobs["delete"] = partial(delete, some_range(0.005, 0.3))
    else:
        jobs["update"] = partial(update, some_range(0.005, 0.3), one_of(random, suited(is_assignable)))
    jobs["merge"] = fixed(Merge(f"{table}-merge.parquet", [KEY], log_uniform(random, 0.002, 0.33)))
    return {f"{table}-{name}": (draft, GOAL) for name, draft in jobs.items()}
