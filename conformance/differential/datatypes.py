"""Delta's types, and their spellings in SQL and Arrow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pyarrow as pa

ColumnPath = tuple[str, ...]
"""Names from the top of a schema down. An array's part is `element`, and a map's is `value`."""


class InvalidCaseError(Exception):
    """A step does not fit the table, as happens once the shrinker has cut what it relied on."""


@dataclass(frozen=True)
class DecimalType:
    precision: int
    scale: int


@dataclass(frozen=True)
class Array:
    element: "DataType"


@dataclass(frozen=True)
class Map:
    key: "DataType"
    value: "DataType"


@dataclass(frozen=True)
class Struct:
    fields: dict[str, "DataType"]


DataType = str | DecimalType | Array | Map | Struct
"""A string is a key of PRIMITIVES."""

PRIMITIVES: dict[str, pa.DataType] = {
    "BOOLEAN": pa.bool_(),
    "TINYINT": pa.int8(),
    "SMALLINT": pa.int16(),
    "INT": pa.int32(),
    "BIGINT": pa.int64(),
    "FLOAT": pa.float32(),
    "DOUBLE": pa.float64(),
    "STRING": pa.string(),
    "BINARY": pa.binary(),
    "DATE": pa.date32(),
    "TIMESTAMP": pa.timestamp("us", "UTC"),
    "TIMESTAMP_NTZ": pa.timestamp("us"),
    "VARIANT": pa.struct(
        [pa.field("metadata", pa.binary(), False, {"variant": "true"}), pa.field("value", pa.binary(), False)]
    ),
}
INTEGER_BITS: dict[str, int] = {"TINYINT": 8, "SMALLINT": 16, "INT": 32, "BIGINT": 64}
LAYOUTS: dict[pa.DataType, str] = {arrow: name for name, arrow in PRIMITIVES.items()} | {
    pa.large_string(): "STRING",
    pa.string_view(): "STRING",
    pa.large_binary(): "BINARY",
    pa.binary_view(): "BINARY",
}


def is_comparable(kind: DataType) -> bool:
    return isinstance(kind, str | DecimalType) and kind != "VARIANT"


def quoted(*path: str) -> str:
    return ".".join("`" + name.replace("`", "``") + "`" for name in path)


def ddl(kind: DataType) -> str:
    match kind:
        case DecimalType(precision, scale):
            return f"DECIMAL({precision},{scale})"
        case Array(element):
            return f"ARRAY<{ddl(element)}>"
        case Map(key, value):
            return f"MAP<{ddl(key)}, {ddl(value)}>"
        case Struct(fields):
            return f"STRUCT<{', '.join(f'{quoted(name)}: {ddl(part)}' for name, part in fields.items())}>"
    return kind


def to_arrow(kind: DataType) -> pa.DataType:
    match kind:
        case DecimalType(precision, scale):
            return pa.decimal128(precision, scale)
        case Array(element):
            return pa.list_(pa.field("element", to_arrow(element)))
        case Map(key, value):
            return pa.map_(to_arrow(key), to_arrow(value))
        case Struct(fields):
            return pa.struct({name: to_arrow(part) for name, part in fields.items()})
    return PRIMITIVES[kind]


def from_arrow(arrow: pa.DataType) -> DataType:
    """Returns the logical type, whatever its layout. One that Delta lacks keeps Arrow's name."""
    if isinstance(arrow, pa.BaseExtensionType):
        return from_arrow(arrow.storage_type)
    if pa.types.is_dictionary(arrow):
        return from_arrow(arrow.value_type)
    if pa.types.is_decimal(arrow):
        return DecimalType(arrow.precision, arrow.scale)
    if pa.types.is_map(arrow):
        return Map(from_arrow(arrow.key_type), from_arrow(arrow.item_type))
    if pa.types.is_list(arrow) or pa.types.is_large_list(arrow):
        return Array(from_arrow(arrow.value_type))
    if pa.types.is_struct(arrow):
        fields = {field.name: from_arrow(field.type) for field in arrow}
        return "VARIANT" if fields.keys() == {"metadata", "value"} else Struct(fields)
    return LAYOUTS.get(arrow, str(arrow))


def parts(kind: DataType) -> dict[str, DataType]:
    match kind:
        case Array(element):
            return {"element": element}
        case Map(_, value):
            return {"value": value}
        case Struct(fields):
            return fields
    return {}


def walk(kind: DataType, *, collections: bool = True) -> Iterator[tuple[ColumnPath, DataType]]:
    """Yields every part at any depth, but without `collections` none inside an array or a map."""
    if collections or isinstance(kind, Struct):
        for name, part in parts(kind).items():
            yield (name,), part
            yield from (((name, *path), inner) for path, inner in walk(part, collections=collections))


def type_at(kind: DataType, path: ColumnPath) -> DataType:
    for name in path:
        if name not in parts(kind):
            raise InvalidCaseError(f"no column {quoted(*path)}")
        kind = parts(kind)[name]
    return kind


def struct_at(kind: DataType, path: ColumnPath) -> Struct:
    found = type_at(kind, path)
    if not isinstance(found, Struct):
        raise InvalidCaseError(f"{quoted(*path)} is no struct")
    return found


def with_type(schema: Struct, path: ColumnPath, new: DataType) -> Struct:
    def rebuilt(kind: DataType, rest: ColumnPath) -> DataType:
        if not rest:
            return new
        part = rebuilt(type_at(kind, rest[:1]), rest[1:])
        match kind:
            case Array():
                return Array(part)
            case Map():
                return replace(kind, value=part)
        return Struct(parts(kind) | {rest[0]: part})

    return struct_at(rebuilt(schema, path), ())


def all_types(kind: DataType) -> list[DataType]:
    """Returns the type and those of its parts at any depth, but for the keys of maps."""
    return [kind, *(part for _, part in walk(kind))]


def wider_types(kind: DataType) -> list[DataType]:
    """Returns some of the types that the protocol lets this one widen to."""
    match kind:
        case "TINYINT" | "SMALLINT" | "INT":
            larger = [name for name, bits in INTEGER_BITS.items() if bits > INTEGER_BITS[kind]]
            return [*larger, "DOUBLE", DecimalType(10, 0), DecimalType(22, 4)]
        case "BIGINT":
            return [DecimalType(20, 0), DecimalType(38, 10)]
        case "FLOAT":
            return ["DOUBLE"]
        case "DATE":
            return ["TIMESTAMP_NTZ"]
        case DecimalType(precision, scale):
            growths = [(1, 0), (2, 2), (10, 3), (20, 0)]
            return [DecimalType(precision + p, scale + s) for p, s in growths if precision + p <= 38]
    return []
