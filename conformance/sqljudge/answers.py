"""An engine's answer, in a form that is the same for both and that JSON can hold."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import pyarrow as pa

Row = list[Any]
EPOCH = datetime(1970, 1, 1)
MICROS_PER_DAY = 86_400_000_000


@dataclass(frozen=True)
class Answer:
    types: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    error: str = ""
    refused: bool = False  # Spark does not take the statement, so there is nothing to compare with

    def columns(self, *positions: int) -> "Answer":
        return Answer([self.types[i] for i in positions], [[row[i] for i in positions] for row in self.rows])


def answer_of(types: list[Any], streams: list[bytes]) -> Answer:
    """Takes types in the JSON of Spark and Delta, and Arrow streams."""
    rows: list[Row] = []
    for stream in streams:
        for batch in pa.ipc.open_stream(stream):
            rows += map(list, zip(*map(cells, batch.columns), strict=True))
    return Answer(list(map(type_name, types)), rows)


def type_name(kind: str | dict[str, Any]) -> str:
    """Leaves out what may be null, which Spark infers from the rows of a local relation."""
    if isinstance(kind, str):
        return kind
    if kind["type"] == "array":
        return f"array<{type_name(kind['elementType'])}>"
    if kind["type"] == "map":
        return f"map<{type_name(kind['keyType'])},{type_name(kind['valueType'])}>"
    return f"struct<{','.join(member['name'] + ':' + type_name(member['type']) for member in kind['fields'])}>"


def cells(array: pa.Array) -> list[Any]:
    def each(plain: pa.DataType, convert: Callable[[Any], object]) -> list[Any]:
        return [None if cell is None else convert(cell) for cell in array.view(plain).to_pylist()]

    kind = array.type
    if pa.types.is_string(kind):
        return each(pa.binary(), lambda text: text.decode(errors="surrogateescape"))
    if pa.types.is_binary(kind):
        return each(kind, bytes.hex)
    if pa.types.is_decimal(kind):
        return each(kind, lambda number: f"{number:f}")
    if pa.types.is_date(kind):
        return each(pa.int32(), lambda days: time_text(days * MICROS_PER_DAY).removesuffix(" 00:00:00"))
    if pa.types.is_timestamp(kind):
        return each(pa.int64(), time_text)
    if pa.types.is_nested(kind):
        valid = array.is_valid().to_pylist()
        return [cell if is_valid else None for cell, is_valid in zip(nested_cells(array), valid, strict=True)]
    return list(array.to_pylist())


def nested_cells(array: pa.Array) -> list[list[Any]]:
    if pa.types.is_struct(array.type):
        members = [cells(array.field(i)) for i in range(array.type.num_fields)]
        return [[member[row] for member in members] for row in range(len(array))]
    elements, offsets = cells(array.values), array.offsets.to_pylist()
    lists = [elements[offsets[row] : offsets[row + 1]] for row in range(len(array))]
    return [sorted(entries, key=json.dumps) for entries in lists] if pa.types.is_map(array.type) else lists


def time_text(micros: int) -> str:
    try:
        return str(EPOCH + timedelta(microseconds=micros))
    except OverflowError:
        return f"{micros} microseconds from 1970"
