"""The expressions within queries. None can fail, so no plan meets an error that another avoids."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from sqljudge.values import QUERY_DOMAINS

KINDS = ["int"] * 5 + ["str"] * 3 + ["dec", "dec", "double", "double", "date", "bool", "extreme", "ts", "ints"]
# A result whose last digits depend on the order of the rows. It is only ever shown.
ROUNDED = "rounded"
# Each has a column as its first operand.
OPERATIONS = {
    "int": ["({} + {int})", "({} - {int})", "({} % 2)", "abs({})", "({} * 2L)"],
    "dec": ["({} + {dec})", "({} * 2)", "(-{})"],
    "double": ["({} + {double})", "(-{})", "({} * 0)"],
    "str": ["concat({}, {str})", "substr({}, 1, 1)", "upper({})"],
    "date": ["date_add({}, 1)", "last_day({})"],
    "bool": ["(NOT {})"],
}
ANY_TYPE = ["coalesce({}, {T})", "nullif({}, {T})", "greatest({}, {T})", "CASE WHEN {bool} THEN {} ELSE {T} END"]


@dataclass(frozen=True)
class Column:
    sql: str
    kind: str


Scope = Sequence[Column]


@dataclass(frozen=True)
class Relation:
    sql: str
    columns: list[Column]
    key: list[Column]  # rows that are equal in these are equal in all


class Scalars:
    """The state of one query's drawing, and its plain expressions."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.features: set[str] = set()
        self.names = 0

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def chance(self, share: float, feature: str = "") -> bool:
        happens = self.rng.random() < share
        if happens and feature:
            self.features.add(feature)
        return happens

    def feature(self, *choices: str) -> str:
        chosen = self.rng.choice(choices)
        self.features.add(chosen)
        return chosen

    def column(self, scope: Scope) -> Column:
        return self.rng.choices(scope, [KINDS.count(column.kind) for column in scope])[0]

    def columns(self, scope: Scope, least: int, most: int) -> list[Column]:
        return list(dict.fromkeys(self.column(scope) for _ in range(self.rng.randint(least, most))))

    def literal(self, kind: str) -> str:
        domain = QUERY_DOMAINS[kind]
        return domain.literal(self.rng.choice([*domain.ordinary * 4, *domain.edges, None]))

    def plain(self, kind: str, scope: Scope, constant_share: float = 0) -> str:
        fitting = [column for column in scope if column.kind == kind]
        return self.rng.choice(fitting).sql if fitting and not self.chance(constant_share) else self.literal(kind)

    def fill(self, form: str, kind: str, scope: Scope, constant_share: float = 0) -> str:
        return re.sub(r"\{(\w+)\}", lambda m: self.plain(kind if m[1] == "T" else m[1], scope, constant_share), form)

    def derived(self, column: Column, scope: Scope, share: float = 0.2) -> Column:
        """The column, or an operation on it. It is no constant, which could be taken for an ordinal."""
        if not self.chance(share):
            return column
        form = self.rng.choice(OPERATIONS.get(column.kind, []) * 2 + ANY_TYPE)
        return Column(self.fill(form, column.kind, scope, 0.5).replace("{}", column.sql), column.kind)

    def value(self, kind: str, scope: Scope) -> str:
        return self.derived(Column(self.plain(kind, scope), kind), scope).sql

    def comparison(self, scope: Scope) -> str:
        left = self.derived(self.column(scope), scope)
        # Most keep many rows, as an empty answer shows little.
        tests = ["<> {T}", ">= {T}", "<= {T}", "IS NOT NULL"] * 3 + ["= {T}", "< {T}", "> {T}", "<=> {T}", "IS NULL"]
        tests += ["IN ({T}, {T})", "NOT IN ({T}, {T})", "BETWEEN {T} AND {T}"] + ["LIKE 'a%'"] * (left.kind == "str")
        others = [column for column in scope if column != left]
        return f"{left.sql} {self.fill(self.rng.choice(tests), left.kind, others, 0.7)}"

    def link(self, left: Scope, right: Scope, purpose: str) -> str:
        """A condition on both sides of a join or of a correlation."""
        shared = [column for column in left if any(other.kind == column.kind for other in right)]
        if not shared:
            return f"({self.comparison(left)} OR {self.comparison(right)})"
        one = self.derived(self.column(shared), left, 0.1)
        operator = self.rng.choice(["="] * 6 + ["<=>", "<=>", "<", ">=", "<>"])
        self.features.add(f"{purpose} on {operator}")
        kind = "dec" if one.kind == "int" and self.chance(0.1) else one.kind
        condition = f"{one.sql} {operator} {self.plain(kind, right)}"
        if not self.chance(0.25):
            return condition
        more = self.link(left, right, purpose) if self.chance(0.5) else self.comparison(self.rng.choice([left, right]))
        return f"({condition} OR {more})" if self.chance(0.2, f"{purpose} with OR") else f"{condition} AND {more}"

    def directed(self, sql: str) -> str:
        return (
            sql
            + self.rng.choice(["", "", " ASC", " DESC", " DESC"])
            + self.rng.choice(["", "", "", " NULLS FIRST", " NULLS LAST"])
        )
