"""The plain model: a table is a schema and a list of rows."""

from dataclasses import dataclass, replace

from .capture import Memory, captured, remembering
from .datatypes import (
    ColumnPath,
    DataType,
    InvalidCaseError,
    Struct,
    all_types,
    is_comparable,
    struct_at,
    type_at,
    walk,
    wider_types,
    with_type,
)
from .predicates import compare, matching
from .revert import reverted
from .steps import (
    OURS,
    AddColumn,
    Append,
    Capture,
    Case,
    Checkpoint,
    Create,
    Delete,
    DropColumn,
    Merge,
    Operation,
    Optimize,
    Overwrite,
    OverwritePartitions,
    RenameColumn,
    Restore,
    Revert,
    Scan,
    SetProperty,
    Update,
    Vacuum,
    Widen,
)
from .values import KEY, Row, Value, as_printed, canonical, changed_at, conform, is_float_zero

COLUMN_MAPPING = "delta.columnMapping.mode"
TYPE_WIDENING = "delta.enableTypeWidening"
CHANGE_FEED = "delta.enableChangeDataFeed"
ROW_TRACKING = "delta.enableRowTracking"
DELETION_VECTORS = "delta.enableDeletionVectors"
COMMIT_TIMESTAMPS = "delta.enableInCommitTimestamps"
INDEXED_COLUMNS = "delta.dataSkippingNumIndexedCols"
TYPE_FEATURES = {"TIMESTAMP_NTZ": "delta.feature.timestampNtz", "VARIANT": "delta.feature.variantType"}
NEEDS_MAPPING = set(" ,;{}()\n\t=")
"""Spark allows these characters in a name only under column mapping."""


def require(condition: object, what: str) -> None:
    if not condition:
        raise InvalidCaseError(f"a step needs {what}")


@dataclass(frozen=True)
class State:
    schema: Struct
    partition_by: list[str]
    cluster_by: list[str]
    properties: dict[str, str]
    rows: list[Row]
    memory: Memory | None = None
    previous: "State | None" = None
    """The state a step earlier, if it can still be read and has the same properties."""
    made_by: Operation | None = None

    def has(self, setting: str) -> bool:
        return self.properties.get(setting, "false") != "false"

    def has_bounds(self, name: str) -> bool:
        """Says whether files are sure to record a column's least and greatest value."""
        kind = type_at(self.schema, (name,))
        ordered = is_comparable(kind) and kind not in ("BOOLEAN", "BINARY")
        return ordered and name not in self.partition_by and INDEXED_COLUMNS not in self.properties

    def back(self, steps: int) -> "State":
        if steps == 0:
            return self
        if self.previous is None:
            raise InvalidCaseError("that version is out of reach")
        return self.previous.back(steps - 1)

    def depth(self) -> int:
        return 0 if self.previous is None else 1 + self.previous.depth()

    def scan(self, scan: Scan) -> list[Row]:
        state = self.back(scan.steps_back)
        return matching(scan.where, state.schema, state.rows)

    def stored(self, rows: list[Row]) -> list[Row]:
        """The protocol makes an empty partition value null."""
        typed = [conform(self.schema, row) for row in rows]
        return [row | {name: None for name in self.partition_by if row[name] in ("", b"")} for row in typed]

    def holding(self, rows: list[Row]) -> "State":
        require(len({row.get(KEY) for row in rows} - {None}) == len(rows), "a key of its own for each row")
        return replace(self, rows=self.stored(rows))

    def with_fields(self, path: ColumnPath, fields: dict[str, DataType]) -> "State":
        return replace(self, schema=with_type(self.schema, path, Struct(fields))).holding(self.rows)

    def without(self, rows: list[Row]) -> list[Row]:
        keys = {row[KEY] for row in rows}
        return [row for row in self.rows if row[KEY] not in keys]


def states(case: Case) -> list[State]:
    """Returns the state after each step, or raises InvalidCaseError."""
    result: list[State] = []
    for step in case:
        result.append(apply(result[-1] if result else None, step.operation, step.engine))
        for scan in step.scans:
            result[-1].scan(scan)
    return result


def apply(state: State | None, operation: Operation, engine: str = OURS) -> State:
    if isinstance(operation, Create):
        require(state is None, "no table")
        after = State(operation.schema, operation.partition_by, operation.cluster_by, operation.properties, [])
    elif state is None:
        raise InvalidCaseError("there is no table")
    else:
        # A peer's restore to before the sequence's column would leave a ledger that is about another column.
        starts_ledger = isinstance(operation, Capture) and state.memory is None
        ends_history = isinstance(operation, Vacuum | SetProperty) or operation == Checkpoint(drop_log=True)
        previous = None if ends_history or starts_ledger else state
        after = replace(changed(state, operation), previous=previous, made_by=operation)
        if engine != OURS:
            after = replace(after, memory=state.memory)  # No peer writes the ledger, not even in a restore.
        elif isinstance(operation, Delete | Merge):
            after = remembering(after, state.without(after.rows))
        for kind, feature in TYPE_FEATURES.items():
            require(
                kind in all_types(state.schema) or kind not in all_types(after.schema) or state.has(feature), feature
            )
    check_definition(after)
    return after


def check_definition(state: State) -> None:
    require(state.schema.fields.get(KEY) == "BIGINT", "the key column")
    require(all(is_comparable(type_at(state.schema, (name,))) for name in state.partition_by), "partitions by scalars")
    require(all(map(state.has_bounds, state.cluster_by)), "statistics to cluster by")
    for path, kind in walk(state.schema):
        require(kind != Struct({}), "a field in each struct")
        require(state.has(COLUMN_MAPPING) or NEEDS_MAPPING.isdisjoint(path[-1]), "column mapping for this name")


def changed(state: State, operation: Operation) -> State:
    match operation:
        case Append(rows, new_columns):
            require(rows and state.schema.fields.keys().isdisjoint(new_columns), "rows, and columns that are new")
            return state.with_fields((), state.schema.fields | new_columns).holding(state.rows + rows)
        case Overwrite(rows, where):
            require(rows, "rows")
            for form in [conform(state.schema, row) for row in rows], state.stored(rows):
                require(len(matching(where, state.schema, form)) == len(rows), "rows that match")
            return state.holding(state.without(matching(where, state.schema, state.rows)) + rows)
        case OverwritePartitions(rows):
            require(rows and state.partition_by, "rows and partitions")
            # To Spark the two zeros are two partitions, and to us they are equal values.
            require(not any(is_float_zero(row.get(name)) for row in rows for name in state.partition_by), "no zero")
            replaced = {partition(state, row) for row in state.stored(rows)}
            return state.holding([row for row in state.rows if partition(state, row) not in replaced] + rows)
        case Delete(where):
            return state.holding(state.without(matching(where, state.schema, state.rows)))
        case Update(path, value, where):
            require(path in dict(walk(state.schema, collections=False)) and path != (KEY,), "a column to set")
            new = conform(type_at(state.schema, path), value)
            hit = matching(where, state.schema, state.rows)
            return state.holding(state.without(hit) + [assigned(row, path, new) for row in hit])
        case Merge():
            return merged(state, operation)
        case Capture():
            return captured(state, operation)
        case AddColumn(path, kind):
            fields = struct_at(state.schema, path[:-1]).fields
            require(path[-1] not in fields, "a new name")
            return state.with_fields(path[:-1], fields | {path[-1]: kind})
        case DropColumn(path):
            fields = struct_at(state.schema, path[:-1]).fields
            require(state.has(COLUMN_MAPPING) and path[-1] in fields, "column mapping, and the column")
            require(path[0] not in state.partition_by + state.cluster_by, "a column that the layout does not use")
            return state.with_fields(path[:-1], {name: kind for name, kind in fields.items() if name != path[-1]})
        case RenameColumn(path, name):
            return renamed(state, path, name)
        case Widen(path, kind):
            require(state.has(TYPE_WIDENING) and kind in wider_types(type_at(state.schema, path)), "a wider type")
            rows = state.rows
            if path[0] in state.partition_by and state.schema.fields[path[0]] == "FLOAT":
                # The log keeps a partition value as text, which every engine now reads as a DOUBLE.
                rows = [row | {path[0]: as_printed(row[path[0]])} for row in rows]
            return replace(state, schema=with_type(state.schema, path, kind)).holding(rows)
        case SetProperty(key, value):
            require(key != COLUMN_MAPPING or not state.has(key), "no column mapping yet")
            return replace(state, properties=state.properties | {key: value})
        case Optimize(zorder_by):
            for name in zorder_by:
                require(state.has_bounds(name) and not state.cluster_by, "statistics to order by, and no clustering")
        case Restore(steps_back):
            return state.back(steps_back)
        case Revert():
            return reverted(state, operation, changed)
    return state


def partition(state: State, row: Row) -> object:
    return canonical([row[name] for name in state.partition_by])


def assigned(struct: Row | None, path: ColumnPath, value: Value) -> Row:
    """Setting a field of a null struct makes the struct."""
    fields = struct or {}
    return fields | {path[0]: assigned(fields.get(path[0]), path[1:], value) if path[1:] else value}


def merged(state: State, merge: Merge) -> State:
    require(merge.delete_matched or merge.update_matched or merge.insert or merge.delete_unmatched, "a clause")
    require(merge.rows and is_comparable(type_at(state.schema, (merge.on,))), "rows, and a comparable key")
    source = [conform(state.schema, row) for row in merge.rows]

    def partners(row: Row, others: list[Row]) -> list[Row]:
        return [other for other in others if compare(row[merge.on], "=", other[merge.on])]

    require(all(len(partners(row, source)) <= 1 for row in source), "no repeated key")
    # Spark never matches such a key, as the table holds null for it.
    require(merge.on not in state.partition_by or all(row[merge.on] not in ("", b"") for row in source), "no empty key")
    matched = [row for row in state.rows if partners(row, source)]
    deleted = matching(merge.delete_matched, state.schema, matched) if merge.delete_matched else []
    if merge.delete_unmatched:
        deleted = deleted + matching(merge.delete_unmatched, state.schema, state.without(matched))
    rows = state.without(deleted)
    if merge.update_matched:
        rows = [next(iter(partners(row, source)), row) | {KEY: row[KEY]} for row in rows]
    return state.holding(rows + [row for row in source if merge.insert and not partners(row, state.rows)])


def renamed(state: State, path: ColumnPath, name: str) -> State:
    parent, old = path[:-1], path[-1]
    fields = struct_at(state.schema, parent).fields
    require(state.has(COLUMN_MAPPING) and old in fields and name not in fields, "column mapping, and a new name")

    def rekeyed(struct: dict[str, Value]) -> dict[str, Value]:
        return {name if key == old else key: part for key, part in struct.items()}

    def relisted(columns: list[str]) -> list[str]:
        return [name if (column,) == path else column for column in columns]

    return replace(
        state,
        schema=with_type(state.schema, parent, Struct(rekeyed(fields))),
        partition_by=relisted(state.partition_by),
        cluster_by=relisted(state.cluster_by),
        rows=[changed_at(state.schema, row, parent, rekeyed) for row in state.rows],
    )
