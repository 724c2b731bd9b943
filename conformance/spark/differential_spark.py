"""Spark as an engine of the differential tests. As a program, it plays seeds with all three engines."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import engines
import pyarrow as pa
from differential.campaign import arguments, main, players_with
from differential.datatypes import ddl, quoted, type_at
from differential.engines import ROW_ID, Engine
from differential.model import ROW_TRACKING, State
from differential.predicates import Predicate
from differential.sql import SparkSql
from differential.steps import (
    SPARK,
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
from differential.values import Row, arrow_table
from pyspark.sql import DataFrame, DataFrameWriter, SparkSession
from servers import loopback_endpoint
from session import ENVIRONMENT, spark_session


class Spark(Engine):
    name = SPARK

    def __init__(self, session: SparkSession) -> None:
        self.session = session

    def perform(self, table: Path, operation: Operation, after: State, restored_version: int) -> None:
        target, sql = engines.Spark(table, self.session), SparkSql(after.schema)

        def source(rows: list[Row]) -> DataFrame:
            path = engines.staged(arrow_table(after.schema, rows), table)
            return self.session.read.schema(sql.columns()).parquet(str(path))

        def writer(rows: list[Row], mode: str) -> DataFrameWriter:
            return source(rows).write.format("delta").mode(mode)

        match operation:
            case Create():
                self.forget()
                self.session.sql(f"CREATE TABLE {target.name} ({sql.columns()}) USING delta {options(operation)}")
            case Append(rows, new_columns):
                writer(rows, "append").save(str(table), mergeSchema=bool(new_columns))
            case Overwrite(rows, None):
                writer(rows, "overwrite").save(str(table))
            case Overwrite(rows, where) if where:
                writer(rows, "overwrite").save(str(table), replaceWhere=sql.predicate(where))
            case OverwritePartitions(rows):
                writer(rows, "overwrite").save(str(table), partitionOverwriteMode="dynamic")
            case Delete(where):
                target.delete(sql.predicate(where))
            case Update(path, value, where):
                new = sql.constant(type_at(after.schema, path), value)
                target.update(f"{quoted(*path)} = {new}", sql.predicate(where))
            case Merge():
                source(operation.rows).createOrReplaceTempView("source")
                clauses = " ".join(f"WHEN {clause}" for clause in sql.clauses(operation))
                self.session.sql(f"MERGE INTO {target.name} t USING source s ON {sql.join(operation)} {clauses}")
            case AddColumn(path, kind):
                target.alter([], f"ADD COLUMN {quoted(*path)} {ddl(kind)}")
            case RenameColumn(path, name):
                target.alter([], f"RENAME COLUMN {quoted(*path)} TO {quoted(name)}")
            case DropColumn(path):
                target.alter([], f"DROP COLUMN {quoted(*path)}")
            case Widen(path, kind):
                target.alter([], f"ALTER COLUMN {quoted(*path)} TYPE {ddl(kind)}")
            case SetProperty(key, value):
                target.alter([], f"SET TBLPROPERTIES ('{key}' = '{value}')")
            case Optimize(zorder_by):
                self.session.sql(f"OPTIMIZE {target.name} {listing('ZORDER BY', zorder_by)}")
            case Checkpoint():
                target.checkpoint()
            case Vacuum():
                target.vacuum()
            case Restore():
                target.restore(restored_version)

    def scan(self, table: Path, state: State, where: Predicate | None, version: int | None) -> pa.Table:
        row_id = f", _metadata.row_id {ROW_ID}" if state.has(ROW_TRACKING) else ""
        as_of = "" if version is None else f"VERSION AS OF {version}"
        clause = f"WHERE {SparkSql(state.schema).predicate(where)}" if where else ""
        return collected(self.session.sql(f"SELECT *{row_id} FROM delta.`{table}` {as_of} {clause}"))

    def changes(self, table: Path, first_version: int) -> pa.Table:
        reader = self.session.read.format("delta").options(readChangeFeed=True, startingVersion=first_version)
        return collected(reader.load(str(table)))

    def forget(self) -> None:
        engines.Spark(Path(), self.session).forget()


def collected(rows: DataFrame) -> pa.Table:
    """Is toArrow without its last cast, which fails on a null variant."""
    frame: Any = rows
    return pa.Table.from_batches(frame._collect_as_arrow(empty_list_if_zero_records=False))


def listing(words: str, names: list[str]) -> str:
    return f"{words} ({', '.join(map(quoted, names))})" if names else ""


def options(create: Create) -> str:
    settings = ", ".join(f"'{key}' = '{value}'" for key, value in create.properties.items())
    layout = listing("PARTITIONED BY", create.partition_by) + listing("CLUSTER BY", create.cluster_by)
    return layout + (f" TBLPROPERTIES ({settings})" if settings else "")


if __name__ == "__main__":
    chosen = arguments()
    with loopback_endpoint(ENVIRONMENT), TemporaryDirectory() as home, spark_session(Path(home)) as started:
        sys.exit(main(chosen, players_with(Spark(started))))
