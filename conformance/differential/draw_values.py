"""Draws names, types and values, with a taste for the edges."""

import sys
from collections.abc import Collection
from datetime import date, datetime, timedelta
from decimal import Decimal
from math import inf, nan
from random import Random

from .datatypes import INTEGER_BITS, PRIMITIVES, Array, DataType, DecimalType, Map, Struct
from .model import NEEDS_MAPPING
from .values import Value, canonical, single_precision

PLAIN_NAMES = list("abcdefghjk")
ODD_NAMES = [
    *["Mixed", "UPPER", "select", "null", "_u", "1st", "y--1", "a.b", "it's", 'q"t', "back`tick", "é", "日本"],
    *["a%20b", "a/b", "a:b", "#", "*", "element", "key", "path", "s", "t", "a b", "x=y", "p,q", "(r)", "{z};"],
]
DECIMALS = [(1, 0), (5, 2), (9, 9), (10, 0), (15, 3), (18, 0), (18, 6), (19, 0), (20, 2), (38, 0), (38, 18), (38, 38)]
MAP_KEYS: list[DataType] = ["STRING", "STRING", "INT", "BIGINT", "DATE", "BOOLEAN", DecimalType(5, 2)]

SPECIAL_FLOATS = [0.0, -0.0, 1.0, -1.5, 0.1, 1e-7, 1e7, 1e21, nan, inf, -inf]
LONG = "x" * 31
"""Bounds of strings are cut after 32 characters."""
STRINGS = [
    *["", " ", "a", "A", "ab", "ab ", "b", "é", "日本", "😀", "\uffff", "\U0010ffff", "\x7f", "null", "NULL", "007"],
    *["a b", "a/b", "a%20b", "100%", "a=b", "a+b", "a:b", "?#", "_x", "..", "it's", 'q"t', "a\\b", "a\nb", "a\tb"],
    *[LONG + "x", LONG + "xa", LONG + "xz", LONG + "😀z", LONG + "x\U0010ffff", LONG * 2 + "xxé"],
]
BINARIES = [b"", b"a", b"ab", b"\x00", b"\x01\x02", b"a b/%", "é".encode(), b"\x7f", b"\x80", b"\xff\xfe", b"z" * 70]
DAYS = ["0001-01-01", "1582-10-10", "1677-09-21", "1899-12-31", "1969-12-31", "1970-01-01", "2024-02-29", "9999-12-31"]
TIMES = ["00:00:00", "00:00:00.000001", "12:30:45.123", "12:30:45.123456", "23:59:59.999", "23:59:59.999999"]
NO_KEYS = b"\x01\x00\x00"
VARIANTS = [
    {"metadata": NO_KEYS, "value": b"\x00"},  # null
    {"metadata": NO_KEYS, "value": b"\x0c\x07"},  # 7
    {"metadata": NO_KEYS, "value": b"\x09hi"},  # "hi"
    {"metadata": b"\x01\x01\x00\x01k", "value": b"\x02\x01\x00\x00\x01\x04"},  # {"k": true}
]


def draw_name(rng: Random, taken: Collection[str], mapped: bool) -> str:
    odd = [name for name in ODD_NAMES if mapped or NEEDS_MAPPING.isdisjoint(name)]
    pool = odd if rng.random() < 0.25 else PLAIN_NAMES
    return rng.choice([name for name in pool if name not in taken] or [f"c{len(taken)}"])


def draw_fields(rng: Random, count: int, mapped: bool, depth: int = 0) -> dict[str, DataType]:
    fields: dict[str, DataType] = {}
    for _ in range(count):
        fields[draw_name(rng, fields, mapped)] = draw_type(rng, mapped, depth)
    return fields


def draw_type(rng: Random, mapped: bool, depth: int = 0) -> DataType:
    if depth < 3 and rng.random() < 0.25:
        match rng.choice(["struct", "struct", "array", "map"]):
            case "array":
                return Array(draw_type(rng, mapped, depth + 1))
            case "map":
                return Map(rng.choice(MAP_KEYS), draw_type(rng, mapped, depth + 1))
        return Struct(draw_fields(rng, rng.randint(1, 3), mapped, depth + 1))
    if rng.random() < 0.17:
        return DecimalType(*rng.choice(DECIMALS))
    return rng.choice([*PRIMITIVES, "STRING", "STRING", "TIMESTAMP"])


def draw_value(rng: Random, kind: DataType) -> Value:
    return None if rng.random() < 0.15 else draw_present(rng, kind)


def draw_present(rng: Random, kind: DataType) -> Value:
    match kind:
        case Struct(fields):
            return {name: draw_value(rng, part) for name, part in fields.items()}
        case Array(element):
            return [draw_value(rng, element) for _ in range(rng.randrange(4))]
        case Map(key_type, value_type):
            keys = [draw_present(rng, key_type) for _ in range(rng.randrange(4))]
            return [(key, draw_value(rng, value_type)) for key in {canonical(key): key for key in keys}.values()]
        case DecimalType(precision, scale):
            return Decimal(f"{draw_integer(rng, 1 - 10**precision, 10**precision - 1)}E-{scale}")
        case "BOOLEAN":
            return rng.random() < 0.5
        case "FLOAT":
            return single_precision(rng.choice([*SPECIAL_FLOATS, 3.4028234e38, 1e-45, 2.0**24, rng.uniform(-9, 9)]))
        case "DOUBLE":
            return rng.choice([*SPECIAL_FLOATS, sys.float_info.max, 5e-324, 2.0**53, rng.uniform(-9, 9)])
        case "STRING":
            return rng.choice(STRINGS)
        case "BINARY":
            return rng.choice(BINARIES)
        case "DATE":
            return draw_day(rng)
        case "TIMESTAMP" | "TIMESTAMP_NTZ":
            return datetime.fromisoformat(f"{draw_day(rng)} {rng.choice(TIMES)}")
        case "VARIANT":
            return rng.choice(VARIANTS)
    half = 2 ** (INTEGER_BITS[kind] - 1)
    return draw_integer(rng, -half, half - 1)


def draw_integer(rng: Random, low: int, high: int) -> int:
    edges = [low, low + 1, high - 1, high, 0, 1, -1, 5, 150, -150, 2**31, 2**53 + 1, 2**63, 1234567890123456789]
    return rng.choice([rng.randint(low, high), *(edge for edge in edges if low <= edge <= high)])


def draw_day(rng: Random) -> date:
    recent = date(2024, 1, 1) + timedelta(days=rng.randrange(3))
    return recent if rng.random() < 0.3 else date.fromisoformat(rng.choice(DAYS))
