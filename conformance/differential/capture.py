"""Change capture: its model, which applies the changes one by one, and how a batch is drawn and sent."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from random import Random
from typing import TYPE_CHECKING

import pyarrow as pa

from .datatypes import InvalidCaseError, Struct
from .steps import Capture, Change
from .values import KEY, Row, arrow_table, canonical

if TYPE_CHECKING:
    from .model import State

SEQUENCE, DELETES = "lsn", "deletes_key"
COMMAND = ["merge", "-", f"--on={KEY}", f"--sequence-by={SEQUENCE}", f"--delete-when={DELETES}", "--merge-schema"]


@dataclass(frozen=True)
class Memory:
    """What earlier batches have left."""

    schema: Struct
    deleted: dict[int, int]
    """The sequence of each key's delete."""
    removed: dict[int, int] = field(default_factory=dict)
    """The highest sequence of each key's rows that our deletes and merges have removed. Other engines note nothing."""


def remembering(state: "State", gone: list[Row]) -> "State":
    """Returns the state once we have noted the keys of some rows."""
    if state.memory is None:
        return state
    removed = dict(state.memory.removed)
    for row in gone:
        if isinstance(sequence := row.get(SEQUENCE), int):
            removed[row[KEY]] = max(sequence, removed.get(row[KEY], sequence))
    return replace(state, memory=replace(state.memory, removed=removed))


def captured(state: "State", capture: Capture) -> "State":
    fields = state.schema.fields | {SEQUENCE: "BIGINT"}
    memory = state.memory or Memory(Struct(fields), {})
    # A late change fills a column that was added after its row's last change, which this model does not know.
    if memory.schema != (state.schema if state.memory else Struct({SEQUENCE: "BIGINT"} | state.schema.fields)):
        raise InvalidCaseError("changes need the columns that the first ones had")
    distinct = {canonical([change.row, change.sequence, change.deletes]) for change in capture.changes}
    places = {(change.row.get(KEY), change.sequence) for change in capture.changes}
    if not places or len(places) < len(distinct) or any(key is None for key, _ in places):
        raise InvalidCaseError("each change needs a key, and a sequence of its own")
    rows, deleted = {row[KEY]: row for row in state.rows}, dict(memory.deleted)
    reached = deleted | {key: row.get(SEQUENCE) for key, row in rows.items()}
    if not places.isdisjoint(reached.items()):
        raise InvalidCaseError("a change needs another sequence than its row has")
    for change in sorted(capture.changes, key=lambda change: change.sequence):
        key = change.row[KEY]
        if any(last is not None and change.sequence <= last for last in (reached.get(key), memory.removed.get(key))):
            continue
        if change.deletes:
            rows.pop(key, None)
            deleted[key] = change.sequence
        else:
            rows[key] = change.row | {SEQUENCE: change.sequence}
            deleted.pop(key, None)
    after = replace(state, schema=Struct(fields), memory=replace(memory, deleted=deleted))
    return after.holding(list(rows.values()))


def lost_sequences(state: "State") -> dict[int, int]:
    """Returns the last sequence of each key that had one in an earlier state, and is gone."""
    earlier = [row for steps in range(state.depth(), 0, -1) for row in state.back(steps).rows]
    live = {row[KEY] for row in state.rows}
    return {row[KEY]: row[SEQUENCE] for row in earlier if row[KEY] not in live and row.get(SEQUENCE) is not None}


def draw_capture(rng: Random, state: "State", draw_rows: Callable[[], list[Row]], tracks_rows: bool) -> Capture:
    """If rows are tracked, a key that is gone gets only late changes, as a row id is checked by its key."""
    rows, live = draw_rows() + draw_rows(), [row[KEY] for row in state.rows]
    keys = [row[KEY] for row in rows[:2]] + rng.sample(live, min(3, len(live)))
    changes = [
        Change(row | {KEY: rng.choice(keys)}, sequence, rng.random() < 0.35)
        for row, sequence in zip(rows, rng.sample(range(1000), len(rows)), strict=True)
    ]
    for key, sequence in (state.memory.deleted if state.memory else {}).items():
        if key not in live:
            changes.append(Change(rng.choice(rows) | {KEY: key}, sequence - 1))
    if state.memory:
        for key, sequence in (state.memory.removed if tracks_rows else lost_sequences(state)).items():
            if key not in live and key not in state.memory.deleted:
                changes.append(Change(rng.choice(rows) | {KEY: key}, sequence))
    changes += rng.sample(changes, rng.randrange(3))
    rng.shuffle(changes)
    return Capture(changes)


def as_arrow(schema: Struct, capture: Capture) -> pa.Table:
    rows = [change.row | {SEQUENCE: change.sequence, DELETES: change.deletes} for change in capture.changes]
    return arrow_table(Struct(schema.fields | {DELETES: "BOOLEAN"}), rows)
