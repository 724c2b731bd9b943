"""Our engine, through its command line."""

from pathlib import Path

import pyarrow as pa
from harness import Table
from pyarrow import fs

from .. import capture
from ..datatypes import ddl, quoted, type_at
from ..model import ROW_TRACKING, State
from ..predicates import Predicate
from ..sql import SparkSql
from ..steps import (
    OURS,
    AddColumn,
    Append,
    Capture,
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
    Write,
)
from ..values import arrow_table
from . import Engine


class Deltactl(Engine):
    name = OURS

    def perform(self, table: Path, operation: Operation, after: State, restored_version: int) -> None:
        stream = pa.BufferOutputStream()
        if isinstance(operation, Write | Merge | Capture):
            if isinstance(operation, Capture):
                rows = capture.as_arrow(after.schema, operation)
            else:
                rows = arrow_table(after.schema, operation.rows)
            with pa.ipc.new_stream(stream, rows.schema) as writer:
                writer.write_table(rows)
        command, *arguments = command_line(operation, SparkSql(after.schema), restored_version)
        done = opened(table).attempt(command, *arguments, stdin=stream.getvalue().to_pybytes())
        if done.returncode:
            raise RuntimeError(done.stderr.decode())

    def scan(self, table: Path, state: State, where: Predicate | None, version: int | None) -> pa.Table:
        flags = [f"--where={SparkSql(state.schema).predicate(where)}"] if where else []
        flags += [] if version is None else [f"--version={version}"]
        flags += ["--row-tracking"] if state.has(ROW_TRACKING) else []
        return read(table, "scan", *flags)

    def changes(self, table: Path, first_version: int) -> pa.Table:
        return read(table, "changes", f"--from={first_version}")


def opened(table: Path) -> Table:
    # Starting the process is most of a seed's cost, and collecting its garbage a good part of that.
    return Table(str(table), fs.SubTreeFileSystem(str(table), fs.LocalFileSystem()), settings={"GOGC": "off"})


def read(table: Path, command: str, *flags: str) -> pa.Table:
    """A warning fails the read, as it may say that a peer's checkpoint was passed over."""
    done = opened(table).attempt(command, *flags, "--format=arrow")
    if done.returncode or done.stderr:
        raise RuntimeError(done.stderr.decode())
    return pa.ipc.open_stream(done.stdout).read_all()


def spelled(name: str) -> str:
    return name if name.isidentifier() else quoted(name)


def column_flags(flag: str, names: list[str]) -> list[str]:
    return [f"--{flag}={spelled(name)}" for name in names]


def command_line(operation: Operation, sql: SparkSql, restored_version: int) -> list[str]:
    match operation:
        case Create(_, partition_by, cluster_by, properties):
            layout = column_flags("partition-by", partition_by) + column_flags("cluster-by", cluster_by)
            settings = [f"--property={key}={value}" for key, value in properties.items()]
            return ["create", f"--schema={sql.columns()}", *layout, *settings]
        case Append(_, new_columns):
            return ["append", "-", *(["--merge-schema"] if new_columns else [])]
        case Overwrite(_, where):
            return ["overwrite", "-", *([f"--where={sql.predicate(where)}"] if where else [])]
        case OverwritePartitions():
            return ["overwrite", "-", "--dynamic"]
        case Delete(where):
            return ["delete", f"--where={sql.predicate(where)}"]
        case Update(path, value, where):
            new = sql.constant(type_at(sql.schema, path), value)
            return ["update", f"--set={quoted(*path)}={new}", f"--where={sql.predicate(where)}"]
        case Merge():
            return ["merge", "-", f"--on={sql.join(operation)}", *(f"--when={when}" for when in sql.clauses(operation))]
        case Capture():
            return capture.COMMAND
        case AddColumn(path, kind):
            column = f"{quoted(path[-1])} {ddl(kind)}"
            return ["alter", "add-field", quoted(*path[:-1]), column] if path[:-1] else ["alter", "add-column", column]
        case RenameColumn(path, name):
            return ["alter", "rename-column", quoted(*path), spelled(name)]
        case DropColumn(path):
            return ["alter", "drop-column", quoted(*path)]
        case Widen(path, kind):
            return ["alter", "set-type", quoted(*path), ddl(kind)]
        case SetProperty(key, value):
            return ["alter", "set-property", f"{key}={value}"]
        case Optimize(zorder_by):
            return ["optimize", *column_flags("zorder", zorder_by)]
        case Checkpoint():
            return ["checkpoint"]
        case Vacuum():
            return ["vacuum", "--retain=0s", "--force"]
        case Restore():
            return ["restore", f"--version={restored_version}"]
