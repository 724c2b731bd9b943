"""Predicates, and their truth for a row under Spark's rules."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .datatypes import ColumnPath, InvalidCaseError, Struct, is_comparable, walk
from .values import Row, Value, conform, value_at


@dataclass(frozen=True)
class Compare:
    path: ColumnPath
    operator: str
    value: Value


@dataclass(frozen=True)
class In:
    path: ColumnPath
    values: list[Value]


@dataclass(frozen=True)
class StartsWith:
    path: ColumnPath
    prefix: str


@dataclass(frozen=True)
class IsNull:
    path: ColumnPath


@dataclass(frozen=True)
class Not:
    operand: "Predicate"


@dataclass(frozen=True)
class Join:
    left: "Predicate"
    operator: str
    """AND or OR."""
    right: "Predicate"


Condition = Compare | In | StartsWith | IsNull
Predicate = Condition | Not | Join

COMPARISONS: dict[str, Callable[[Value, Value], bool]] = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
NULL_SAFE_EQUALS = "<=>"


def conditions(predicate: Predicate) -> Iterator[Condition]:
    match predicate:
        case Not(operand):
            yield from conditions(operand)
        case Join(left, _, right):
            yield from conditions(left)
            yield from conditions(right)
        case _:
            yield predicate


def constants(condition: Condition) -> list[Value]:
    match condition:
        case Compare():
            return [condition.value]
        case In():
            return condition.values
        case StartsWith():
            return [condition.prefix]
    return []


def compare(left: Value, comparison: str, right: Value) -> bool | None:
    def rank(value: Value) -> tuple[bool, Value]:
        """NaN equals NaN, and is above every number. Python orders strings as their UTF-8 bytes are ordered."""
        return (True, 0) if value != value else (False, value)

    if comparison == NULL_SAFE_EQUALS:
        return rank(left) == rank(right)
    return None if left is None or right is None else COMPARISONS[comparison](rank(left), rank(right))


def any_true(truths: list[bool | None]) -> bool | None:
    return True if True in truths else None if None in truths else False


def negated(truth: bool | None) -> bool | None:
    return None if truth is None else not truth


def evaluate(predicate: Predicate, schema: Struct, row: Row) -> bool | None:
    match predicate:
        case Not(operand):
            return negated(evaluate(operand, schema, row))
        case Join(left, word, right):
            truths = [evaluate(left, schema, row), evaluate(right, schema, row)]
            return any_true(truths) if word == "OR" else negated(any_true(list(map(negated, truths))))
    value = value_at(row, predicate.path)
    match predicate:
        case IsNull():
            return value is None
        case StartsWith(_, prefix):
            return None if value is None else bool(value.startswith(prefix))
    comparison = predicate.operator if isinstance(predicate, Compare) else "="
    return any_true([compare(value, comparison, constant) for constant in typed_constants(predicate, schema)])


def typed_constants(condition: Condition, schema: Struct) -> list[Value]:
    kind = dict(walk(schema, collections=False)).get(condition.path)
    if kind is None or not (isinstance(condition, IsNull) or is_comparable(kind)):
        raise InvalidCaseError(f"{condition} does not fit the schema")
    return [conform(kind, constant) for constant in constants(condition)]


def matching(predicate: Predicate | None, schema: Struct, rows: list[Row]) -> list[Row]:
    if predicate is None:
        return rows
    for condition in conditions(predicate):
        typed_constants(condition, schema)  # A misfit must show in an empty table too.
    return [row for row in rows if evaluate(predicate, schema, row)]
