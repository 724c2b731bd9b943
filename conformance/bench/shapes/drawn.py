"""The tables that a seed draws."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from shapes.chance import log_uniform, one_of, weighted
from shapes.columns import FIRST_DAY, Column, Leaf, Repeated, Struct, shuffled_runs
from shapes.drawn_jobs import KEY, draw_jobs
from shapes.workload import Shape
from shapes.writers import Codec, Layout

PARTITION = "part"
MAX_DEPTH = 3
FAMILIES = {
    "boolean": 1.0,
    "integer": 5,
    "float": 3,
    "decimal": 2,
    "string": 6,
    "binary": 0.5,
    "date": 1.5,
    "timestamp": 2,
    "struct": 1,
    "list": 1,
    "map": 0.6,
}
NESTED = ("struct", "list", "map")
INTEGERS = {pa.int8(): 1.0, pa.int16(): 1, pa.int32(): 3, pa.int64(): 4}
CARDINALITIES = {"constant": 0.4, "low": 3, "skewed": 2, "high": 2, "unique": 2.5}
ORDERS = {"random": 7.0, "clustered": 2, "sorted": 1}
NULL_SHARES = {0.0: 11.0, 0.01: 3, 0.1: 3, 0.5: 2, 0.95: 1}
TEXT_KINDS = {"codes": 4.0, "words": 4, "tokens": 2, "prose": 1}
TEXT_LENGTHS = {"codes": (2, 12), "words": (6, 60), "tokens": (12, 64), "prose": (80, 4_000), "bytes": (4, 256)}
CODECS: dict[Codec, float] = {"snappy": 55, "zstd": 28, "gzip": 7, "lz4": 4, "uncompressed": 6}
ENGINES = {"delta-rs": 3.0, "pyarrow": 2, "polars": 1.5, "duckdb": 1.5, "deltactl": 2}


def draw_nested(random: Generator, family: str, families: dict[str, float], depth: int) -> Column:
    nulls = weighted(random, NULL_SHARES)
    inner = {name: weight / 2 if name in NESTED else weight for name, weight in families.items()}
    if depth == MAX_DEPTH:
        inner = {name: weight for name, weight in inner.items() if name not in NESTED}
    if family == "struct":
        return Struct({f"f{i}": draw_column(random, inner, depth + 1) for i in range(random.integers(1, 7))}, nulls)
    key = one_of(random, [pa.string(), pa.string(), pa.int32()]) if family == "map" else None
    return Repeated(draw_column(random, inner, depth + 1), round(log_uniform(random, 1, 12 / depth)), nulls, key)


def draw_type(random: Generator, family: str) -> pa.DataType:
    if family == "integer":
        return weighted(random, INTEGERS)
    if family == "decimal":
        precision = one_of(random, [5, 9, 12, 15, 18, 20, 28, 38])
        return pa.decimal128(precision, min(one_of(random, [0, 2, 2, 4, 10]), precision - 1))
    types = {
        "boolean": [pa.bool_()],
        "float": [pa.float32(), pa.float64(), pa.float64()],
        "string": [pa.string()],
        "binary": [pa.binary()],
        "date": [pa.date32()],
        "timestamp": [pa.timestamp("us", "UTC"), pa.timestamp("us", "UTC"), pa.timestamp("us")],
    }
    return one_of(random, types[family])


def draw_column(random: Generator, families: dict[str, float], depth: int = 1) -> Column:
    family = weighted(random, families)
    if family in NESTED:
        return draw_nested(random, family, families, depth)
    text = "bytes" if family == "binary" else weighted(random, TEXT_KINDS)
    return Leaf(
        draw_type(random, family),
        weighted(random, CARDINALITIES),
        weighted(random, NULL_SHARES),
        weighted(random, ORDERS),
        digits=round(log_uniform(random, 3, 37)),
        text=text,
        length=round(log_uniform(random, *TEXT_LENGTHS[text])),
    )


@dataclass(frozen=True)
class Keys:
    """The column that identifies a row, and the one that partitions the table, if any."""

    type: pa.DataType
    order: str
    partition_type: pa.DataType
    partitions: int  # or 0

    def values(self, random: Generator, first: int, count: int) -> dict[str, pa.Array]:
        positions = np.arange(count) if self.order == "sorted" else shuffled_runs(random, count)
        positions = random.permutation(count) if self.order == "random" else positions
        keys = pa.array(first + positions)
        if self.type == pa.string():
            keys = pc.binary_join_element_wise("key", pc.utf8_lpad(keys.cast(pa.string()), 9, "0"), "-")
        if not self.partitions:
            return {KEY: keys}
        days = pa.array(FIRST_DAY + positions * self.partitions // count, pa.int32())
        return {KEY: keys, PARTITION: days.cast(self.partition_type)}


def make_rows(keys: Keys, columns: dict[str, Column], random: Generator, first: int, count: int) -> pa.Table:
    values = keys.values(random, first, count)
    return pa.table(values | {name: column.values(random, count) for name, column in columns.items()})


def draw_layout(random: Generator, rows: int, keys: Keys) -> Layout:
    # Rows in random order put a file into every partition with each batch. Wide files are costly in any order.
    most_files = min(64, max(2, rows // 2_000))
    most_batches = max(1, most_files // keys.partitions) if keys.partitions else most_files
    group_rows = weighted(random, {10_000: 1, 50_000: 1, 122_880: 3, 500_000: 1, 1_048_576: 4})
    batches, partition_by = round(log_uniform(random, 1, most_batches)), PARTITION if keys.partitions else None
    return Layout(weighted(random, ENGINES), weighted(random, CODECS), batches, group_rows, partition_by)


def draw_shape(name: str, seed: list[int], column_scale: float) -> Shape:
    """A greater column_scale adds columns, and leaves the rest as it is."""
    random, column_random = np.random.default_rng(seed).spawn(2)
    count, is_partitioned = round(log_uniform(random, 3, 2_000)), random.random() < 0.25
    # Real tables lean to a few types each.
    families = {family: float(random.gamma(weight / 2)) + 0.01 for family, weight in FAMILIES.items()}
    usual, scaled = count - 1 - is_partitioned, max(1, round(count * column_scale) - 1 - is_partitioned)
    drawn = [(f"c{number}", draw_column(column_random, families)) for number in range(max(usual, scaled))]
    key_type = weighted(random, {pa.int64(): 3, pa.string(): 1})
    width = (8 if key_type == pa.int64() else 17) + sum(column.width() for _, column in drawn[:usual])
    rows = round(random.uniform(150e6, 250e6) / width)
    partitions = round(log_uniform(random, 2, min(200, max(2, rows // 2_000)))) if is_partitioned else 0
    order = weighted(random, {"sorted": 5, "clustered": 2, "random": 3})
    keys = Keys(key_type, order, one_of(random, [pa.int32(), pa.date32(), pa.string()]), partitions)
    layout = draw_layout(random, rows, keys)
    jobs = draw_jobs(random, name, {KEY: Leaf(key_type), **dict(drawn[: min(usual, scaled)])}, layout.partition_by)
    return Shape(name, seed, rows, partial(make_rows, keys, dict(drawn[:scaled])), jobs, layout)


def drawn_shapes(seed: int, column_scale: float) -> list[Shape]:
    return [draw_shape(f"{seed}{letter}", [seed, number], column_scale) for number, letter in enumerate("ab", 1)]
