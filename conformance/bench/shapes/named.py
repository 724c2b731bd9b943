"""Five shapes that each stress another part of an engine, with a goal for each job."""

from datetime import date
from decimal import Decimal
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from shapes.columns import Column, Leaf, Repeated, Struct, decimals
from shapes.predicates import Condition
from shapes.tasks import Merge, Scan, Update, Write
from shapes.text import Integers, texts, vocabulary
from shapes.workload import Draft, Shape, fixed

WRITE_GOAL, READ_GOAL, EDIT_GOAL = 0.5, 0.7, 0.4
MONEY, TIME = pa.decimal128(15, 2), pa.timestamp("us", "UTC")
SHIP_MODES = ["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"]
INSTRUCTIONS = ["COLLECT COD", "DELIVER IN PERSON", "NONE", "TAKE BACK RETURN"]

NESTED: dict[str, Column] = {
    "tags": Repeated(Leaf(pa.string(), "skewed", length=8), 3, nulls=0.05),
    "readings": Repeated(Leaf(pa.float64()), 4),
    "attributes": Repeated(Leaf(pa.string(), "low", length=10), 2, nulls=0.1, key=pa.string()),
    "address": Struct(
        {
            "city": Leaf(pa.string(), "skewed", length=12),
            "zip": Leaf(pa.int32(), "high", nulls=0.02, digits=5),
            "position": Struct({"latitude": Leaf(pa.float64()), "longitude": Leaf(pa.float64())}, nulls=0.2),
        },
        nulls=0.05,
    ),
    "items": Repeated(
        Struct({"sku": Leaf(pa.string(), "skewed", text="codes", length=8), "units": Leaf(pa.int32(), digits=2)}), 2
    ),
}
DOCUMENTS: dict[str, Column] = {
    "title": Leaf(pa.string(), length=40),
    "body": Leaf(pa.string(), text="prose", length=3_000),
}
VISITS: dict[str, Column] = {
    "at": Leaf(TIME, order="sorted"),
    "amount": Leaf(pa.float64(), digits=5),
    "page": Leaf(pa.string(), "skewed", length=20),
}


def numbered(columns: dict[str, Column], random: Generator, first: int, count: int) -> pa.Table:
    values = {name: column.values(random, count) for name, column in columns.items()}
    return pa.table({"id": np.arange(first, first + count), **values})


def floats(columns: int, random: Generator, _: int, count: int) -> pa.Table:
    return pa.table({f"f{number}": random.standard_normal(count) for number in range(columns)})


def visits(random: Generator, first: int, count: int) -> pa.Table:
    shops = pa.array(random.integers(0, 2_500, count, dtype=np.int32))
    return numbered(VISITS, random, first, count).append_column("shop", shops)


def line_items(random: Generator, first: int, count: int) -> pa.Table:
    """Orders of one to seven lines, after the lineitem table of TPC-H."""

    def between(low: int, high: int) -> Integers:
        return random.integers(low, high + 1, count)

    def one_of(names: list[str]) -> pa.Array:
        return pa.array(names).take(between(0, len(names) - 1))

    def dates(days: Integers) -> pa.Array:
        return pa.array(days.astype(np.int32), pa.date32())

    lines = between(1, 7)
    order = np.repeat(np.arange(count), lines)[:count]
    ordered, quantity = between(8_035, 10_440)[order], between(1, 50)
    shipped = ordered + between(1, 121)
    columns = {
        "l_orderkey": 4 * (first + order) + 1,
        "l_partkey": between(1, 200_000),
        "l_suppkey": between(1, 10_000),
        "l_linenumber": (np.arange(count) - (np.cumsum(lines) - lines)[order] + 1).astype(np.int32),
        "l_quantity": decimals(100 * quantity, MONEY),
        "l_extendedprice": decimals(quantity * between(90_000, 210_000), MONEY),
        "l_discount": decimals(between(0, 10), MONEY),
        "l_tax": decimals(between(0, 8), MONEY),
        "l_returnflag": one_of(["A", "N", "N", "R"]),
        "l_linestatus": one_of(["F", "O"]),
        "l_shipdate": dates(shipped),
        "l_commitdate": dates(ordered + between(30, 90)),
        "l_receiptdate": dates(shipped + between(1, 30)),
        "l_shipinstruct": one_of(INSTRUCTIONS),
        "l_shipmode": one_of(SHIP_MODES),
        "l_comment": texts(random, "words", 27, count).view(pa.string()),
    }
    return pa.table(columns)


def by_part_keys(count: int, random: Generator, rows: pa.Table) -> Scan:
    """The keys are spread over every row group, so that statistics rule nothing out."""
    keys = random.permutation(rows["l_partkey"].unique().to_numpy())[:count]
    return Scan([Condition("l_partkey", pa.int64(), "IN" if count > 1 else "=", keys.tolist())])


def line_item_jobs() -> dict[str, tuple[Draft, float]]:
    ranges = [
        Condition("l_shipdate", pa.date32(), ">=", [date(1994, 1, 1)]),
        Condition("l_shipdate", pa.date32(), "<", [date(1995, 1, 1)]),
        Condition("l_discount", MONEY, ">=", [Decimal("0.05")]),
        Condition("l_discount", MONEY, "<=", [Decimal("0.07")]),
        Condition("l_quantity", MONEY, "<", [Decimal(24)]),
    ]
    first, second = (vocabulary("words")[rank].as_py().decode().strip() for rank in (8, 12))
    like = [Condition("l_comment", pa.string(), "LIKE", [f"%{first}%{second}%"])]
    by_air = [Condition("l_shipmode", pa.string(), "=", ["AIR"])]
    keys = ["l_orderkey", "l_linenumber"]
    return {
        "filter-range": (fixed(Scan(ranges)), READ_GOAL),
        "filter-like": (fixed(Scan(like)), READ_GOAL),
        "filter-in": (partial(by_part_keys, 1_000), READ_GOAL),
        "filter-key": (partial(by_part_keys, 1), READ_GOAL),
        "merge-1": (fixed(Merge("merge-1.parquet", keys, 0.01)), EDIT_GOAL),
        "merge-33": (fixed(Merge("merge-33.parquet", keys, 0.33)), EDIT_GOAL),
        "update-14": (fixed(Update(by_air, "l_discount", MONEY, Decimal("0.11"))), EDIT_GOAL),
    }


def write_and_scan(name: str) -> dict[str, tuple[Draft, float]]:
    return {f"write-{name}": (fixed(Write(f"{name}.parquet")), WRITE_GOAL), f"scan-{name}": (fixed(Scan()), READ_GOAL)}


def named_shapes(column_scale: float) -> list[Shape]:
    """Only the wide table grows with column_scale."""
    partitioned = {"write-partitions": (fixed(Write("partitions.parquet", "shop")), WRITE_GOAL)}
    return [
        Shape("lineitem", [1], 6_000_000, line_items, write_and_scan("lineitem") | line_item_jobs()),
        Shape("wide", [2], 40_000, partial(floats, max(1, round(1_000 * column_scale))), write_and_scan("wide")),
        Shape("partitions", [3], 2_000_000, visits, partitioned),
        Shape("nested", [4], 2_000_000, partial(numbered, NESTED), write_and_scan("nested")),
        Shape("text", [5], 150_000, partial(numbered, DOCUMENTS), write_and_scan("text")),
    ]
