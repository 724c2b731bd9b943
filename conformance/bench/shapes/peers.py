"""How delta-rs, Polars and DuckDB do each kind of task."""

from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files
from pathlib import Path

import duckdb
import polars as pl
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake
from job import Peer, batches_of, query, upsert

from shapes.predicates import literal, polars_of, sql_of
from shapes.tasks import Delete, Merge, Scan, Task, Update, Write


@cache
def duckdb_with_delta() -> duckdb.DuckDBPyConnection:
    extension = files("duckdb_extension_delta") / "extensions" / f"v{duckdb.__version__}" / "delta.duckdb_extension"
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "preserve_insertion_order": False})
    connection.load_extension(str(extension))
    connection.execute("set enable_progress_bar = false; set TimeZone = 'UTC'")
    return connection


def select(scan: Scan, source: str, for_delta_rs: bool) -> str:
    where = f" where {sql_of(scan.where, for_delta_rs)}" if scan.where else ""
    return f"select {', '.join(scan.columns) or '*'} from {source}{where}"


def scan_by_delta_rs(scan: Scan, table: Path) -> int:
    return sum(map(len, query(table, select(scan, "t", for_delta_rs=True))))


def scan_by_polars(scan: Scan, table: Path) -> int:
    rows = pl.scan_delta(str(table))
    rows = rows.filter(polars_of(scan.where)) if scan.where else rows
    rows = rows.select(scan.columns) if scan.columns else rows
    return len(rows.collect().to_arrow(compat_level=pl.CompatLevel.newest()))


def scan_by_duckdb(scan: Scan, table: Path) -> int:
    return len(duckdb_with_delta().sql(select(scan, f"delta_scan('{table}')", for_delta_rs=False)).to_arrow_table())


def counted(scanner: Callable[[Scan, Path], int], scan: Scan, expected: int, table: Path, _: Path) -> None:
    """A peer that finds other rows has not done the same work."""
    if (rows := scanner(scan, table)) != expected:
        raise ValueError(f"gave {rows} rows, not {expected}")


def write_by_delta_rs(write: Write, table: Path, data: Path) -> None:
    write_deltalake(table, batches_of(data / write.file), partition_by=write.partition_by)


def write_by_polars(write: Write, table: Path, data: Path) -> None:
    options = {"partition_by": write.partition_by} if write.partition_by else None
    pl.scan_parquet(data / write.file).sink_delta(table, delta_write_options=options)


def write_by_duckdb(write: Write, table: Path, data: Path) -> None:
    """The extension appends, but makes no table."""
    DeltaTable.create(table, pq.read_schema(data / write.file), partition_by=write.partition_by)
    duckdb_with_delta().execute(f"attach '{table}' as t (type delta); insert into t from '{data / write.file}'")


def edit_by_delta_rs(edit: Delete | Update | Merge, table: Path, data: Path) -> None:
    if isinstance(edit, Merge):
        upsert(table, data / edit.file, edit.keys)
    elif isinstance(edit, Update):
        assignment = {edit.column: literal(edit.value, edit.type, for_delta_rs=True)}
        DeltaTable(table).update(assignment, predicate=sql_of(edit.where, for_delta_rs=True))
    else:
        DeltaTable(table).delete(sql_of(edit.where, for_delta_rs=True))


def peers_of(task: Task, expected_rows: int) -> dict[str, Peer]:
    """Only delta-rs edits: DuckDB cannot, and Polars hands a merge to delta-rs."""
    if isinstance(task, Scan):
        scanners = {"delta-rs": scan_by_delta_rs, "polars": scan_by_polars, "duckdb": scan_by_duckdb}
        return {name: partial(counted, scanner, task, expected_rows) for name, scanner in scanners.items()}
    if isinstance(task, Write):
        writers = {"delta-rs": write_by_delta_rs, "polars": write_by_polars, "duckdb": write_by_duckdb}
        return {name: partial(writer, task) for name, writer in writers.items()}
    return {"delta-rs": partial(edit_by_delta_rs, task)}
