"""The types that cases are drawn from, each with ordinary values and edge values."""

import json
import math
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa


@dataclass(frozen=True)
class Domain:
    sql: str
    arrow: pa.DataType
    ordinary: list[Any]
    edges: list[Any]

    def literal(self, value: Any) -> str:
        text = None if value is None else literal_of(self.arrow, value)
        return text or f"CAST({'NULL' if value is None else quoted(str(value))} AS {self.sql})"


def quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n").replace("\t", "\\t") + "'"


def literal_of(kind: pa.DataType, value: Any) -> str | None:
    """Returns None for a value that only a cast can spell."""
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).lower()
        case float() if not math.isfinite(value) or str(value) == "-0.0":
            return None
        case int() | float() | Decimal():
            suffix = {"int8": "Y", "int16": "S", "int32": "", "int64": "L", "float": "F", "double": "D"}
            text = f"{value:f}BD" if isinstance(value, Decimal) else f"{value}{suffix[str(kind)]}"
            return f"({text})" if value < 0 else text
        case str():
            return quoted(value)
        case bytes():
            return f"X'{value.hex()}'"
        case datetime():
            return f"TIMESTAMP{'' if value.tzinfo else '_NTZ'} '{value.replace(tzinfo=None)}'"
        case date():
            return f"DATE '{value}'"
    return nested_literal(kind, value)


def nested_literal(kind: pa.DataType, value: Any) -> str:
    def typed(member: pa.DataType, cell: Any) -> str:
        return f"CAST(NULL AS {name_of(member)})" if cell is None else str(literal_of(member, cell))

    if pa.types.is_struct(kind):
        return f"named_struct({', '.join(f'{quoted(f.name)}, {typed(f.type, value[f.name])}' for f in kind)})"
    if pa.types.is_map(kind):
        entries = ", ".join(f"{quoted(key)}, {typed(kind.item_type, cell)}" for key, cell in value.items())
        return f"map({entries})" if entries else f"CAST(map() AS MAP<STRING,{name_of(kind.item_type)}>)"
    elements = ", ".join(
        literal_of(kind.value_type, cell) or f"double('{cell}')" if cell is not None else typed(kind.value_type, cell)
        for cell in value
    )
    return f"array({elements})" if elements else f"CAST(array() AS ARRAY<{name_of(kind.value_type)}>)"


def name_of(kind: pa.DataType) -> str:
    return {"int32": "INT", "double": "DOUBLE", "string": "STRING"}[str(kind)]


def integers(sql: str, kind: pa.DataType, *more: int) -> Domain:
    top = 2 ** (kind.bit_width - 1)
    return Domain(sql, kind, [1, 2, 3, 5, 7, -1, -4, 10, 11], [0, -1, top - 1, -top, top - 2, 1 - top, 100, *more])


def floats(sql: str, kind: pa.DataType, *more: float) -> Domain:
    edges = [0.0, -0.0, math.nan, math.inf, -math.inf, 1e7, 1e-4, 2147483648.0, -0.5, *more]
    return Domain(sql, kind, [1.0, 0.5, 2.5, -1.5, 0.1, 3.75, 100.0, -7.125, 12.345], edges)


def decimals(precision: int, scale: int, ordinary: str) -> Domain:
    top, least = f"{'9' * precision}E-{scale}", f"1E-{scale}"
    edges = [Decimal(text) for text in ("0", top, f"-{top}", least, f"-{least}", f"5E-{scale}")]
    kind = pa.decimal128(precision, scale)
    return Domain(f"DECIMAL({precision},{scale})", kind, list(map(Decimal, ordinary.split())), edges)


def texts(ordinary: str, edges: str) -> Domain:
    return Domain("STRING", pa.string(), ordinary.split("|"), edges.split("|"))


def times(ordinary: str, edges: str) -> tuple[Domain, Domain, Domain]:
    def domain(sql: str, kind: pa.DataType, convert: Any) -> Domain:
        usual, rare = ([convert(datetime.fromisoformat(t)) for t in text.split()] for text in (ordinary, edges))
        return Domain(sql, kind, usual, rare)

    return (
        domain("DATE", pa.date32(), datetime.date),
        domain("TIMESTAMP", pa.timestamp("us", "UTC"), lambda t: t.replace(tzinfo=UTC)),
        domain("TIMESTAMP_NTZ", pa.timestamp("us"), lambda t: t),
    )


DATE, TIMESTAMP, TIMESTAMP_NTZ = times(
    "2024-01-31T10:20:30 2024-02-29T00:00 2023-12-31T23:59:59.5 2021-01-03T12:00 2024-03-31T02:30 "
    "2024-10-27T02:30:00.123456 1999-07-04T06:07:08",
    "0001-01-01T00:00 9999-12-31T23:59:59.999999 1582-10-10T12:00 1969-12-31T23:59:59.999999 1970-01-01T00:00 "
    "1900-02-28T01:02:03.004 2038-01-19T03:14:08 2262-04-12T00:00 0999-06-15T18:00",
)
DOCUMENTS = [
    {"a": 1, "b": "x"},
    {"a": 2, "b": "é", "c": [1, 2, 3]},
    {"a": -5, "c": [], "d": {"a": 7, "e": None}},
    {"a": None, "b": "12"},
    {"b": "", "c": [4, None], "d": {"e": True}},
]
RARE_JSON = (
    '[]|{}|null|true|"s"|1.50|-0.0|1e3|[1,[2,{"a":3}]]|[{"a":1},{"a":2}]|{"a":1.5,"b":2}|{"a":"7","A":8}|'
    '{"a":12345678901234567890}|{"b":"\\u00e9\\n\\""}| {"a" : 3} |{"a":1||abc'
)

DOMAINS = {
    "bool": Domain("BOOLEAN", pa.bool_(), [True, False], [True, False]),
    "tiny": integers("TINYINT", pa.int8()),
    "short": integers("SMALLINT", pa.int16(), 128, 255),
    "int": integers("INT", pa.int32(), 65536, 16777217, 32, 64),
    "long": integers("BIGINT", pa.int64(), 2**31, 2**53 + 1, 1_700_000_000),
    # For lengths, positions and counts.
    "small": Domain("INT", pa.int32(), [1, 2, 3, 1, 2], [0, -1, -2, -7, 1, 4, 6, 13]),
    "float": floats("FLOAT", pa.float32(), 3.4e38, 1.2e-38, 16777216.0),
    "double": floats("DOUBLE", pa.float64(), 1.7976931348623157e308, 5e-324, 2.0**63, 1e21, 0.49999999999999994),
    "cents": decimals(9, 2, "1.00 2.50 -1.25 0.05 19.99 100.00 -3.50"),
    "micros": decimals(18, 6, "1.000001 2.5 -0.333333 12.345678 7"),
    "fraction": decimals(5, 5, "0.5 0.12345 -0.25 0.001 0.995"),
    "huge": decimals(38, 10, "1 2.5 -3.1415926536 123456.789 0.0000000015"),
    "whole": decimals(38, 0, "1 2 -1 20 3 100"),
    "fine": decimals(38, 30, "1 0.333333333333333333333333333333 -2.5 19.99 1.000000000000000000000000000001"),
    "str": texts(
        "a|b|ab|abc|Hello World|a,b,c|banana|AB|x1y22",
        "| |  a b  |é|Straße|İı|日本語|😀a|ǅ ǆ|ΟΔΟΣ|%_|a\\b|it's|a\nb|\ta|,a,,|a+b c%20|null|" + "long text " * 4,
    ),
    "numeral": texts(
        "1|2|-3|10|42|0|7",
        "| 12 |+5|1.5|-0.5|.5|5.|1e2|1E400|128|2147483648|9223372036854775808|NaN|inf|-Infinity|0x1F|1d|1,0|true|n",
    ),
    "when": texts(
        "2024-01-31|2024-02-29 10:20:30|2023-12-31T23:59:59.5|1999-07-04 06:07:08",
        "|2024|2024-3|2024-3-5| 2024-03-05 |2023-02-29|2024-13-01|0001-01-01|9999-12-31 23:59:59.999999|+10000-01-01|"
        "2024-01-01 10:00:00+02:00|2024-01-01T10:00:00Z|2024-07-01 10:00:00 Europe/Berlin|"
        "2024-01-01 1:2:3.1234567|2024-01-01 10|01/02/2024",
    ),
    "json": Domain("STRING", pa.string(), [json.dumps(d, ensure_ascii=False) for d in DOCUMENTS], RARE_JSON.split("|")),
    "bin": Domain(
        "BINARY", pa.binary(), [b"a", b"ab", b"abc", b"Spark"], [b"", b"\0", b"\xff\xfe", b"a\0", b"\xc3\xa9"]
    ),
    "date": DATE,
    "ts": TIMESTAMP,
    "ntz": TIMESTAMP_NTZ,
    "ints": Domain(
        "ARRAY<INT>",
        pa.list_(pa.int32()),
        [[1, 2, 3], [3, 1, 2, 1], [5, 7, 2], [2, 2, 2]],
        [[], [None], [1, None, 1, None], [0], [2**31 - 1, -(2**31)], [1, 2]],
    ),
    "strs": Domain(
        "ARRAY<STRING>",
        pa.list_(pa.string()),
        [["a", "b", "c"], ["ab", "a", "AB"], ["x", "banana", "b"]],
        [[], [None], ["", "é", None, ""], ["a", "a"], ["😀", "日本語"]],
    ),
    "doubles": Domain(
        "ARRAY<DOUBLE>",
        pa.list_(pa.float64()),
        [[1.0, 2.5, 0.5], [0.1, -1.5, 0.1]],
        [[], [math.nan, 1.0, math.nan], [0.0, -0.0], [-0.0], [math.inf, None, -math.inf]],
    ),
    "map": Domain(
        "MAP<STRING,INT>",
        pa.map_(pa.string(), pa.int32()),
        [{"a": 1, "b": 2}, {"ab": 3}, {"b": 5, "abc": 7, "a": -1}],
        [{}, {"": 0}, {"a": None}, {"é": 2**31 - 1, "A": 1, "a": 2}],
    ),
    "rec": Domain(
        "STRUCT<a:INT,b:STRING>",
        pa.struct({"a": pa.int32(), "b": pa.string()}),
        [{"a": 1, "b": "x"}, {"a": 1, "b": "y"}, {"a": 2, "b": "a"}],
        [{"a": None, "b": None}, {"a": None, "b": ""}, {"a": -(2**31), "b": 'é"'}, {"a": 1, "b": None}],
    ),
}

# Queries have few distinct values, so that rows meet. No order of adding them up overflows or rounds.
QUERY_DOMAINS = {
    "int": Domain("INT", pa.int32(), [0, 1, 2, 3, 4], [-1, 7]),
    "extreme": Domain("BIGINT", pa.int64(), [0, 1, -1], [2**63 - 1, -(2**63), 2**32]),
    "dec": Domain(
        "DECIMAL(9,2)", pa.decimal128(9, 2), list(map(Decimal, ["1.00", "2.50", "-1.25"])), [Decimal("0.01")]
    ),
    "double": Domain("DOUBLE", pa.float64(), [0.0, 1.0, 2.5, -0.25], [-0.0, math.nan, math.inf, -math.inf]),
    "str": texts("a|b|ab|A", "|a |é|😀|a long text that ends in 1|a long text that ends in 2"),
    "date": Domain("DATE", pa.date32(), [date(2024, 2, 28), date(2024, 2, 29), date(2024, 3, 1)], DATE.edges[:4]),
    "ts": Domain("TIMESTAMP", TIMESTAMP.arrow, TIMESTAMP.ordinary[:3], TIMESTAMP.edges[:4]),
    "bool": DOMAINS["bool"],
    "ints": Domain("ARRAY<INT>", pa.list_(pa.int32()), [[1, 2], [3], [2, 1, 2]], [[], [None], [1, None]]),
}
