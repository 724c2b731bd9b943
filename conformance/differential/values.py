"""Values as plain Python: a struct is a dict, a map a list of pairs, and a timestamp a datetime without a zone."""

import math
import struct
from collections.abc import Callable, Hashable, Iterable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import pyarrow as pa

from .datatypes import (
    INTEGER_BITS,
    Array,
    ColumnPath,
    DataType,
    DecimalType,
    InvalidCaseError,
    Map,
    Struct,
    ddl,
    to_arrow,
)

Value = Any
Row = dict[str, Value]

KEY = "id"
"""Every table has this BIGINT column. No two rows share a value of it, and no step changes one."""


FLOAT_OVERFLOW = 2.0**128 - 2.0**103


def single_precision(number: float) -> float:
    return float(struct.unpack("f", struct.pack("f", number))[0])


def as_printed(value: Value) -> Value:
    """Returns the double that the shortest text of a FLOAT stands for."""
    if not isinstance(value, float) or not math.isfinite(value):
        return value
    printed = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return next(number for number in printed if abs(number) < FLOAT_OVERFLOW and single_precision(number) == value)


def is_float_zero(value: Value) -> bool:
    return isinstance(value, float) and value == 0


def conform(kind: DataType, value: Value) -> Value:
    """Returns the value as the type holds it: widened, with absent fields null, and without unknown ones."""
    match kind, value:
        case _, None:
            return None
        case Struct(fields), dict():
            return {name: conform(part, value.get(name)) for name, part in fields.items()}
        case Array(element), list():
            return [conform(element, item) for item in value]
        case Map(key_type, value_type), list() if all(isinstance(entry, tuple) for entry in value):
            return [(conform(key_type, key), conform(value_type, item)) for key, item in value]
        case DecimalType(precision, scale), int() | Decimal():
            exact = Decimal(f"{Decimal(value):.{scale}f}")
            if exact == value and exact.copy_abs() < 10 ** (precision - scale):
                return exact
        case str(name), int() if name in INTEGER_BITS:
            if -(2 ** (INTEGER_BITS[name] - 1)) <= value < 2 ** (INTEGER_BITS[name] - 1):
                return value
        case "FLOAT", float() if value != value or single_precision(value) == value:
            return value
        case "DOUBLE", int() | float():
            return float(value)
        case "TIMESTAMP" | "TIMESTAMP_NTZ", datetime():
            return value
        case "TIMESTAMP_NTZ", date():
            return datetime.combine(value, time())
        case "DATE", date() if not isinstance(value, datetime):
            return value
        case ("BOOLEAN", bool()) | ("STRING", str()) | ("BINARY", bytes()) | ("VARIANT", {"metadata": _}):
            return value
    raise InvalidCaseError(f"{value!r} is no {ddl(kind)}")


def canonical(value: Value) -> Hashable:
    """Returns a form in which NaN equals itself, -0.0 differs from 0.0, and a map has no order."""
    match value:
        case float():
            return repr(value)
        case datetime():
            return value.replace(tzinfo=None)
        case dict():
            return frozenset((name, canonical(part)) for name, part in value.items())
        case [tuple(), *_]:
            return frozenset((canonical(key), canonical(item)) for key, item in value), len(value)
        case list():
            return tuple(map(canonical, value))
    scalar: Hashable = value
    return scalar


def scalars(value: Value) -> list[Value]:
    if not isinstance(value, dict | list | tuple):
        return [value]
    return [scalar for part in (value.values() if isinstance(value, dict) else value) for scalar in scalars(part)]


def value_at(row: Row, path: ColumnPath) -> Value:
    """Follows a path through structs."""
    value: Value = row
    for name in path:
        value = None if value is None else value.get(name)
    return value


def changed_at(kind: DataType, value: Value, path: ColumnPath, change: Callable[[Value], Value]) -> Value:
    """Changes every value at the path that is not null."""
    if value is None:
        return None
    if not path:
        return change(value)
    match kind:
        case Array(element):
            return [changed_at(element, item, path[1:], change) for item in value]
        case Map(_, value_type):
            return [(key, changed_at(value_type, item, path[1:], change)) for key, item in value]
        case Struct(fields):
            return value | {path[0]: changed_at(fields[path[0]], value[path[0]], path[1:], change)}
    raise InvalidCaseError(f"{ddl(kind)} has no part {path[0]}")


def arrow_table(schema: Struct, rows: Iterable[Row]) -> pa.Table:
    return pa.Table.from_pylist([conform(schema, row) for row in rows], pa.schema(to_arrow(schema)))
