"""The same operations on a table on disk, by deltactl and by Spark."""

import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
from delta.tables import DeltaTable, IdentityGenerator
from harness import Table
from logfiles import latest_version
from pyarrow import fs, parquet
from pyspark.sql import SparkSession, functions
from pyspark.sql.types import VariantVal

# A column of this name is read as JSON, as one value has many encodings.
VARIANT = "v"


@dataclass(frozen=True)
class Definition:
    columns: dict[str, str]
    """Types by name. The column id is NOT NULL."""
    properties: dict[str, str] = field(default_factory=dict)
    partition_by: tuple[str, ...] = ()
    cluster_by: tuple[str, ...] = ()
    generated: dict[str, str] = field(default_factory=dict)
    identity: str = ""


def staged(rows: pa.Table, beside: Path) -> Path:
    path = beside.parent / f"{uuid.uuid4().hex}.parquet"
    parquet.write_table(rows, path)
    return path


class Deltactl:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.table = Table(str(path), fs.SubTreeFileSystem(str(path), fs.LocalFileSystem()))

    def create(self, definition: Definition) -> None:
        clauses = {name: f"GENERATED ALWAYS AS ({source})" for name, source in definition.generated.items()}
        clauses |= {"id": "NOT NULL", definition.identity: "GENERATED ALWAYS AS IDENTITY"}
        schema = ", ".join(f"{name} {kind} {clauses.get(name, '')}" for name, kind in definition.columns.items())
        flags = [f"--property={key}={value}" for key, value in definition.properties.items()]
        flags += [f"--partition-by={name}" for name in definition.partition_by]
        flags += [f"--cluster-by={name}" for name in definition.cluster_by]
        self.table.run("create", "--schema", schema, *flags)

    def append(self, rows: pa.Table) -> None:
        self.table.run("append", staged(rows, self.path))

    def replace(self, rows: pa.Table, where: str) -> None:
        self.table.run("overwrite", staged(rows, self.path), f"--where={where}")

    def delete(self, where: str) -> None:
        self.table.run("delete", f"--where={where}")

    def update(self, assignment: str, where: str) -> None:
        self.table.run("update", f"--set={assignment}", f"--where={where}")

    def merge(self, rows: pa.Table, on: str, clauses: list[str]) -> None:
        self.table.run("merge", staged(rows, self.path), f"--on={on}", *(f"--when={clause}" for clause in clauses))

    def alter(self, arguments: list[str], sql: str) -> None:
        self.table.run("alter", *arguments)

    def restore(self, version: int) -> None:
        self.table.run("restore", "--version", version)

    def clone(self, destination: Path) -> None:
        self.table.run("clone", destination)

    def convert(self, partition_by: str) -> None:
        self.table.run("convert", "--partition-by", partition_by)

    def optimize(self) -> None:
        self.table.run("optimize")

    def vacuum(self) -> None:
        self.table.run("vacuum", "--retain", "0s", "--force")

    def checkpoint(self) -> None:
        self.table.run("checkpoint")

    def rows(self, *, row_tracking: bool = False) -> pa.Table:
        rows = self.table.scan(*(["--row-tracking"] if row_tracking else []))
        if VARIANT not in rows.column_names:
            return rows
        texts = [cell and VariantVal(cell["value"], cell["metadata"]).toJson() for cell in rows[VARIANT].to_pylist()]
        return rows.drop_columns(VARIANT).append_column(VARIANT, pa.array(texts, pa.string()))

    def ids(self, where: str) -> list[int]:
        return sorted(self.table.scan(f"--where={where}")["id"].to_pylist())

    def history(self) -> list[tuple[int, str]]:
        return [(commit["version"], commit["operation"]) for commit in self.table.json("history")]

    def changes(self, start: int) -> pa.Table:
        return pa.ipc.open_stream(self.table.run("changes", "--from", start, "--format", "arrow")).read_all()


class Spark:
    def __init__(self, path: Path, session: SparkSession) -> None:
        self.path = path
        self.session = session
        self.name = f"delta.`{path}`"

    def create(self, definition: Definition) -> None:
        builder = DeltaTable.create(self.session).location(str(self.path))
        for name, kind in definition.columns.items():
            source = IdentityGenerator() if name == definition.identity else definition.generated.get(name)
            builder = builder.addColumn(name, kind, nullable=name != "id", generatedAlwaysAs=source)
        for key, value in definition.properties.items():
            builder = builder.property(key, value)
        if definition.partition_by:
            builder = builder.partitionedBy(*definition.partition_by)
        if definition.cluster_by:
            builder = builder.clusterBy(*definition.cluster_by)
        builder.execute()

    def append(self, rows: pa.Table) -> None:
        names = ", ".join(rows.column_names)
        self.session.sql(f"INSERT INTO {self.name} ({names}) SELECT * FROM parquet.`{staged(rows, self.path)}`")

    def replace(self, rows: pa.Table, where: str) -> None:
        writer = self.session.read.parquet(str(staged(rows, self.path))).write.format("delta")
        writer.mode("overwrite").option("replaceWhere", where).save(str(self.path))

    def delete(self, where: str) -> None:
        self.session.sql(f"DELETE FROM {self.name} WHERE {where}")

    def update(self, assignment: str, where: str) -> None:
        self.session.sql(f"UPDATE {self.name} SET {assignment} WHERE {where}")

    def merge(self, rows: pa.Table, on: str, clauses: list[str]) -> None:
        source, actions = staged(rows, self.path), " ".join(f"WHEN {clause}" for clause in clauses)
        self.session.sql(f"MERGE INTO {self.name} t USING parquet.`{source}` s ON {on} {actions}")

    def alter(self, arguments: list[str], sql: str) -> None:
        self.session.sql(f"ALTER TABLE {self.name} {sql}")

    def restore(self, version: int) -> None:
        self.session.sql(f"RESTORE TABLE {self.name} TO VERSION AS OF {version}")

    def clone(self, destination: Path) -> None:
        self.session.sql(f"CREATE TABLE delta.`{destination}` SHALLOW CLONE {self.name}")

    def convert(self, partition_by: str) -> None:
        self.session.sql(f"CONVERT TO DELTA parquet.`{self.path}` PARTITIONED BY ({partition_by})")

    def optimize(self) -> None:
        self.session.sql(f"OPTIMIZE {self.name}")

    def vacuum(self) -> None:
        self.session.sql(f"VACUUM {self.name} RETAIN 0 HOURS")

    def checkpoint(self) -> None:
        """Spark has no such command, so this commits an interval that its own version meets."""
        self.alter([], f"SET TBLPROPERTIES (delta.checkpointInterval = {latest_version(self.path) + 1})")

    def forget(self) -> None:
        """Drops what Spark remembers of every log."""
        jvm: Any = self.session._jvm
        jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()

    def rows(self, *, row_tracking: bool = False) -> pa.Table:
        extra = ", _metadata.row_id _row_id, _metadata.row_commit_version _row_commit_version" if row_tracking else ""
        rows = self.session.sql(f"SELECT *{extra} FROM {self.name}")
        return (rows.withColumn(VARIANT, functions.to_json(VARIANT)) if VARIANT in rows.columns else rows).toArrow()

    def ids(self, where: str) -> list[int]:
        return sorted(row.id for row in self.session.sql(f"SELECT id FROM {self.name} WHERE {where}").collect())

    def history(self) -> list[tuple[int, str]]:
        return [(row.version, row.operation) for row in self.session.sql(f"DESCRIBE HISTORY {self.name}").collect()]

    def changes(self, start: int) -> pa.Table:
        reader = self.session.read.format("delta").options(readChangeFeed=True, startingVersion=start)
        return reader.load(str(self.path)).toArrow()
