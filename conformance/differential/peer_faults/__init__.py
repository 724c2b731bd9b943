"""The form of an entry on the list of the peers' own faults. A finding that no entry explains is a failure."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from types import UnionType

from ..datatypes import DataType, type_at
from ..findings import Finding
from ..predicates import Condition, conditions
from ..steps import DELTA_RS, OURS, Changes, Delete, Edit, Merge, Optimize, Overwrite, Scan, Update, Write
from ..values import KEY, Row, Value, scalars

WRONG_ROWS = ""


@dataclass(frozen=True)
class PeerFault:
    name: str
    """Also names the case in testdata that shows the fault."""
    reason: str
    actions: type | UnionType
    error: str
    """A pattern in the peer's message, or WRONG_ROWS."""
    when: Callable[[Finding], bool]

    def explains(self, finding: Finding) -> bool:
        message = finding.mismatch.error
        shows = re.search(self.error, message) if self.error else not message
        return isinstance(finding.action, self.actions) and bool(shows) and self.when(finding)


def tested(finding: Finding) -> list[tuple[Condition, DataType]]:
    """Returns the conditions in the action's predicates, each with the type of its column."""
    match finding.action:
        case Scan(where) | Delete(where) | Update(where=where) | Overwrite(where=where):
            predicates = [where]
        case Merge() as merge:
            predicates = [merge.delete_matched, merge.delete_unmatched]
        case _:
            predicates = []
    found = [condition for predicate in predicates if predicate for condition in conditions(predicate)]
    return [(condition, type_at(finding.after.schema, condition.path)) for condition in found]


def partition_types(finding: Finding) -> dict[str, DataType]:
    return {name: finding.after.schema.fields[name] for name in finding.after.partition_by}


def only_rows(finding: Finding, affected: Callable[[Row], bool]) -> bool:
    """Says whether each row that differs is affected, as it was read or as the model has it around the step."""
    differing = finding.mismatch.missing + finding.mismatch.unexpected
    forms = differing + finding.before.rows + finding.after.rows
    return {row[KEY] for row in differing} <= {row[KEY] for row in forms if affected(row)}


def has_nan_in_file_of_peer(finding: Finding) -> bool:
    """Our files give no bounds beside a NaN, so there is no excuse until a peer has written some."""
    done = finding.steps if isinstance(finding.action, Scan | Changes) else finding.steps[:-1]
    by_peer = any(step.engine != OURS and isinstance(step.operation, Write | Edit | Optimize) for step in done)
    return by_peer and only_rows(finding, lambda row: any(value != value for value in scalars(row)))


def written_by_delta_rs(finding: Finding) -> list[Value]:
    """Returns the top-level values that delta-rs has been given."""
    values: list[Value] = []
    for step in finding.steps:
        if step.engine == DELTA_RS and isinstance(step.operation, Write | Merge):
            values += [value for row in step.operation.rows for value in row.values()]
        if step.engine == DELTA_RS and isinstance(step.operation, Update):
            values.append(step.operation.value)
    return values


def in_empty_partition(finding: Finding) -> bool:
    texts = [name for name, kind in partition_types(finding).items() if kind in ("STRING", "BINARY")]
    wrote_one = any(value in ("", b"") for value in written_by_delta_rs(finding))
    return wrote_one and only_rows(finding, lambda row: any(not row.get(name) for name in texts))


def has_colon_in_path(finding: Finding) -> bool:
    """Says whether delta-rs has written files under a partition column with a colon in its name."""
    wrote = any(
        step.engine == DELTA_RS and isinstance(step.operation, Write | Edit | Optimize) for step in finding.steps
    )
    return wrote and any(":" in name for name in finding.after.partition_by)
