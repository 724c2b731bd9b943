"""How an engine can depart from the model."""

import re
from collections import Counter
from dataclasses import dataclass, field

import pyarrow as pa

from .datatypes import Struct, ddl, from_arrow
from .engines import ROW_ID
from .model import State
from .steps import Changes, Operation, Scan, Step
from .values import KEY, Row, canonical

Action = Operation | Scan | Changes
CHANGE_TYPE = "_change_type"
BOOKKEEPING = {ROW_ID, "_row_commit_version", CHANGE_TYPE, "_commit_version", "_commit_timestamp"}


@dataclass(frozen=True)
class Mismatch:
    error: str = ""
    missing: list[Row] = field(default_factory=list)
    unexpected: list[Row] = field(default_factory=list)

    def __str__(self) -> str:
        rows = [f"missing    {row}" for row in self.missing] + [f"unexpected {row}" for row in self.unexpected]
        return "\n".join(rows or [line for line in self.error.splitlines() if not line.startswith("\t")])


@dataclass(frozen=True)
class Finding:
    engine: str
    action: Action
    mismatch: Mismatch
    before: State
    """The table before the last step, or as that step created it."""
    after: State
    steps: list[Step]
    """Up to the last one, each with the engine that did take it."""

    def symptom(self) -> str:
        """Leaves out what varies among the cases of one fault, and while a case shrinks."""
        action = type(self.action).__name__
        if isinstance(self.action, Scan):
            action = "Scan" + " with a filter" * bool(self.action.where) + " of the past" * bool(self.action.steps_back)
        if not self.mismatch.error:
            return f"{self.engine}: {action}: wrong rows"
        particulars = r"""`[^`]*`|"[^"]*"|(?<!\w)'[^']*'|\S*/\S*|\S*\d\S*"""
        message = re.sub(r"^An error occurred while calling .*\n: ", "", self.mismatch.error)  # From a JVM.
        words = re.sub(particulars, "", message.splitlines()[0]).split()
        return f"{self.engine}: {action}: {' '.join(words[:12])}"

    def __str__(self) -> str:
        return f"{self.engine} at step {len(self.steps)}, {self.action}:\n{self.mismatch}"


def own_rows(read: pa.Table) -> list[Row]:
    rows: list[Row] = read.select([name for name in read.column_names if name not in BOOKKEEPING]).to_pylist()
    return rows


def check_schema(schema: Struct, read: pa.Table, *, in_order: bool = True) -> Mismatch | None:
    found = Struct({column.name: from_arrow(column.type) for column in read.schema if column.name not in BOOKKEEPING})
    if found != schema:
        return Mismatch(f"wrong columns\n{ddl(found)}\nfor {ddl(schema)}")
    if in_order and ddl(found) != ddl(schema):
        return Mismatch(f"wrong order of columns\n{ddl(found)}\nfor {ddl(schema)}")
    return None


def check_rows(expected: list[Row], found: list[Row]) -> Mismatch | None:
    def beyond(rows: list[Row], others: list[Row]) -> list[Row]:
        by_form = {canonical(row): row for row in rows}
        return [by_form[form] for form in (Counter(map(canonical, rows)) - Counter(map(canonical, others))).elements()]

    missing, unexpected = beyond(expected, found), beyond(found, expected)
    return Mismatch(missing=missing, unexpected=unexpected) if missing or unexpected else None


def check_changes(before: State, after: State, feed: pa.Table) -> Mismatch | None:
    """The feed must lead from one state to the other. A writer is free to report a row that it only copied."""
    added: list[Row] = []
    removed: list[Row] = []
    for row, change in zip(own_rows(feed), feed[CHANGE_TYPE].to_pylist(), strict=True):
        (added if change in ("insert", "update_postimage") else removed).append(row)
    return check_rows(after.rows + removed, before.rows + added)


def check_row_ids(known: dict[int, int], read: pa.Table) -> Mismatch | None:
    """A row keeps its id for life, shares it with no other, and has the same in every engine. Notes new ones."""
    if ROW_ID not in read.column_names:
        return None
    for key, row_id in zip(read[KEY].to_pylist(), read[ROW_ID].to_pylist(), strict=True):
        if row_id is None or known.setdefault(key, row_id) != row_id or len(set(known.values())) < len(known):
            return Mismatch(f"wrong row id\n{row_id} for {KEY} {key}, where ids by {KEY} were {known}")
    return None
