"""A summary of rows that ignores their order and nothing else.

DuckDB's hash will not do, as it does not tell a null list or struct from an empty one.
"""

import zlib
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shapes.text import offsets_of

Hashes = NDArray[np.uint64]

NULL = np.uint64(0x6A09E667F3BCC908)
SLICE_BYTES = 256 << 20


@dataclass(frozen=True)
class Digest:
    columns: dict[str, str]
    rows: int
    hash: int


def digest_of(table: pa.Table) -> Digest:
    total, step = 0, max(1, len(table) * SLICE_BYTES // max(table.get_total_buffer_size(), 1))
    for start in range(0, len(table), step):
        rows = table.slice(start, step)
        columns = {name: rows[name].combine_chunks() for name in rows.column_names}
        total += int(record_hashes(columns, len(rows)).sum())
    return Digest({field.name: type_name(field.type) for field in table.schema}, len(table), total % 2**64)


def type_name(kind: pa.DataType) -> str:
    """Leaves out what Delta does not keep: the width of offsets, and the names of elements."""
    if pa.types.is_struct(kind):
        return f"struct<{', '.join(f'{field.name}: {type_name(field.type)}' for field in kind)}>"
    if pa.types.is_map(kind):
        return f"map<{type_name(kind.key_type)}, {type_name(kind.item_type)}>"
    if pa.types.is_nested(kind):
        return f"list<{type_name(kind.value_type)}>"
    return str(kind).removeprefix("large_").removesuffix("_view")


def mixed(numbers: Hashes, salt: int) -> Hashes:
    result = numbers + np.uint64(salt)
    result *= np.uint64(0x9E3779B97F4A7C15)
    result ^= result >> np.uint64(32)
    result *= np.uint64(0xD6E8FEB86659FD93)
    return result


def record_hashes(fields: dict[str, pa.Array], count: int) -> Hashes:
    total = np.zeros(count, np.uint64)
    for name, values in fields.items():
        total += mixed(value_hashes(values), zlib.crc32(name.encode()))
    return mixed(total, 1)


def value_hashes(values: pa.Array) -> Hashes:
    kind = values.type
    if pa.types.is_struct(kind):
        hashes = record_hashes({field.name: values.field(field.name) for field in kind}, len(values))
    elif pa.types.is_map(kind):
        hashes = list_hashes(values.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))), is_map=True)
    elif pa.types.is_nested(kind):
        hashes = list_hashes(values, is_map=False)
    else:
        hashes = leaf_hashes(values)
    return np.where(values.is_null().to_numpy(zero_copy_only=False), NULL, hashes) if values.null_count else hashes


def list_hashes(lists: pa.Array, is_map: bool) -> Hashes:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy().astype(np.int64)
    starts, elements = offsets_of(lengths), lists.flatten()
    if is_map:  # its entries have no order
        hashes = record_hashes({"key": elements.field(0), "value": elements.field(1)}, len(elements))
    else:
        positions = np.arange(len(elements)) - np.repeat(starts[:-1], lengths)
        hashes = mixed(mixed(value_hashes(elements), 2) + positions.astype(np.uint64), 3)
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes)])
    return np.diff(sums[starts])


def leaf_hashes(values: pa.Array) -> Hashes:
    kind = values.type
    if pa.types.is_boolean(kind):
        return leaf_hashes(values.cast(pa.int8()))
    if type_name(kind) in ("string", "binary"):
        return pl.Series(values).cast(pl.Binary).hash().to_numpy()
    if len(values) == 0:
        return np.zeros(0, np.uint64)
    data, start, end = values.buffers()[1], values.offset, values.offset + len(values)
    if kind.byte_width == 16:
        words = np.frombuffer(data, np.uint64, 2 * end)[2 * start :]
        return mixed(words[1::2], 4) + words[::2]
    return np.frombuffer(data, f"u{kind.byte_width}", end)[start:].astype(np.uint64, copy=False)
