"""delta-rs, through its Python package."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, Schema, write_deltalake

from ..datatypes import Array, DataType, DecimalType, Map, Struct, all_types, type_at
from ..model import State
from ..predicates import Predicate
from ..sql import DataFusionSql
from ..steps import (
    DELTA_RS,
    AddColumn,
    Append,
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
    SetProperty,
    Update,
    Vacuum,
    Widen,
)
from ..values import KEY, arrow_table
from . import Engine

LOG_NAMES = {"TINYINT": "byte", "SMALLINT": "short", "INT": "integer", "BIGINT": "long"}


class DeltaRs(Engine):
    name = DELTA_RS

    def offers(self, operation: Operation) -> bool:
        match operation:
            case Create():
                return not operation.cluster_by
            case Update(path) | AddColumn(path):
                return len(path) == 1
        lacks = isinstance(operation, OverwritePartitions | RenameColumn | DropColumn | Widen)
        return not lacks and super().offers(operation)

    def perform(self, table: Path, operation: Operation, after: State, restored_version: int) -> None:
        sql = DataFusionSql(after.schema)
        match operation:
            case Create(schema, partition_by, _, properties):
                DeltaTable.create(table, log_schema(schema), partition_by=partition_by, configuration=properties)
            case Append(rows, new_columns):
                batch = arrow_table(after.schema, rows)
                write_deltalake(table, batch, mode="append", schema_mode="merge" if new_columns else None)
                if new_columns:
                    check_variants(DeltaTable(table), after.schema)
            case Overwrite(rows, where):
                predicate = sql.predicate(where) if where else None
                write_deltalake(table, arrow_table(after.schema, rows), mode="overwrite", predicate=predicate)
            case Delete(where):
                DeltaTable(table).delete(sql.predicate(where))
            case Update(path, value, where):
                new = sql.constant(type_at(after.schema, path), value)
                DeltaTable(table).update({sql.column(*path): new}, predicate=sql.predicate(where))
            case Merge():
                merge(DeltaTable(table), operation, sql)
            case AddColumn(path, kind):
                DeltaTable(table).alter.add_columns(log_schema(Struct({path[0]: kind})).fields)
            case SetProperty(key, value):
                DeltaTable(table).alter.set_table_properties({key: value})
            case Optimize([]):
                DeltaTable(table).optimize.compact()
            case Optimize(zorder_by):
                DeltaTable(table).optimize.z_order(zorder_by)
            case Checkpoint():
                DeltaTable(table).create_checkpoint()
            case Vacuum():
                DeltaTable(table).vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False, full=True)
            case Restore():
                DeltaTable(table).restore(restored_version)
            case _:
                raise NotImplementedError(operation)

    def scan(self, table: Path, state: State, where: Predicate | None, version: int | None) -> pa.Table:
        clause = f" WHERE {DataFusionSql(state.schema).predicate(where)}" if where else ""
        query = QueryBuilder().register("t", opened(table, version, frozenset((table / "_delta_log").iterdir())))
        return pa.table(query.execute(f"SELECT * FROM t{clause}").read_all())

    def changes(self, table: Path, first_version: int) -> pa.Table:
        return pa.table(DeltaTable(table).load_cdf(starting_version=first_version).read_all())

    def forget(self) -> None:
        opened.cache_clear()


@lru_cache(maxsize=1)
def opened(table: Path, version: int | None, log_files: frozenset[Path]) -> DeltaTable:
    """Lets the scans of one step share a load of the log, which costs more than they do."""
    return DeltaTable(table, version=version)


def check_variants(table: DeltaTable, schema: Struct) -> None:
    """No read would show this, as its batches do not tell a variant from a struct."""
    if table.schema().to_json().count(':"variant"') != all_types(schema).count("VARIANT"):
        raise RuntimeError("a variant has become a struct")


def merge(table: DeltaTable, operation: Merge, sql: DataFusionSql) -> None:
    source = arrow_table(sql.schema, operation.rows)
    merger = table.merge(source, sql.join(operation), source_alias="s", target_alias="t")
    if operation.delete_matched:
        merger.when_matched_delete(sql.predicate(operation.delete_matched, "t"))
    if operation.update_matched:
        merger.when_matched_update(sql.assignments())
    if operation.insert:
        merger.when_not_matched_insert(sql.assignments() | {KEY: f"s.{KEY}"})
    if operation.delete_unmatched:
        merger.when_not_matched_by_source_delete(sql.predicate(operation.delete_unmatched, "t"))
    merger.execute()


def log_schema(schema: Struct) -> Schema:
    return Schema.from_json(json.dumps(log_type(schema)))


def log_type(kind: DataType) -> str | dict[str, Any]:
    match kind:
        case DecimalType(precision, scale):
            return f"decimal({precision},{scale})"
        case Array(element):
            return {"type": "array", "elementType": log_type(element), "containsNull": True}
        case Map(key, value):
            return {"type": "map", "keyType": log_type(key), "valueType": log_type(value), "valueContainsNull": True}
        case Struct(fields):
            # For NOT NULL it leaves `invariants` out of a list of features, and Spark then refuses the whole table.
            listed = [
                {"name": name, "type": log_type(part), "nullable": True, "metadata": {}}
                for name, part in fields.items()
            ]
            return {"type": "struct", "fields": listed}
    return LOG_NAMES.get(kind, kind.lower())
