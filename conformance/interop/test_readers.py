"""Each reader, through the call that its users make. The results are the table in docs/reference/interop.md."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
from deltalake import DeltaTable
from harness import SHUT_OUT, Table, tool
from pyarrow import fs, parquet

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "interop.md"
MAPPED = "delta.columnMapping.mode=name"

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def by_duckdb(table):
    copy = Path(table.url).with_suffix(".parquet")
    script = Path(__file__).with_name("duckdb_scan.py")
    done = subprocess.run([tool("DUCKDB_PYTHON"), script, table.url, copy], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return parquet.read_table(copy)


READERS = {
    "delta-rs to_pyarrow_table": lambda table: table.delta_rs().to_pyarrow_table(),
    "delta-rs to_pandas": lambda table: pa.Table.from_pandas(table.delta_rs().to_pandas()),
    "delta-rs QueryBuilder": lambda table: table.delta_rs_scan(),
    "Polars scan_delta": lambda table: pl.scan_delta(table.url).collect().to_arrow(),
    "DuckDB delta_scan": by_duckdb,
}
REFUSAL = re.compile(r"(?i)unsupported|not support")


@dataclass(frozen=True)
class Case:
    """A table of id, n and the partition column p, with a further column x, and what is then done to it."""

    properties: str = ""
    x: tuple[str, object] = ("INT", 1)
    then: tuple[str, ...] = ()


CASES = {
    "no reader feature": Case(),
    "features for writers only": Case(
        "delta.appendOnly=true delta.enableChangeDataFeed=true delta.enableRowTracking=true "
        "delta.enableInCommitTimestamps=true delta.enableMaterializePartitionColumnsFeature=true "
        "delta.feature.allowColumnDefaults=supported delta.feature.checkpointProtection=supported"
    ),
    "column mapping by name": Case("delta.columnMapping.mode=Name"),
    "column mapping by id": Case("delta.columnMapping.mode=id"),
    "column mapping, supported but off": Case("delta.feature.columnMapping=supported"),
    "column mapping, switched on later": Case(then=(f"alter set-property {MAPPED}",)),
    "a renamed column": Case(MAPPED, then=("alter rename-column id key", "alter rename-column p q")),
    "a renamed column just before a partition column": Case(MAPPED, then=("alter rename-column n m",)),
    "the same, with the partition column moved first": Case(
        MAPPED, then=("alter rename-column n m", "alter move-first p")
    ),
    "Iceberg compatibility": Case("delta.enableIcebergCompatV2=true"),
    "deletion vectors": Case("delta.enableDeletionVectors=true", then=("delete --where id=2",)),
    "type widening": Case("delta.enableTypeWidening=true", then=("alter set-type n BIGINT",)),
    "V2 checkpoints": Case("delta.checkpointPolicy=v2", then=("checkpoint",)),
    "`vacuumProtocolCheck`": Case(then=("alter set-property delta.feature.vacuumProtocolCheck=supported",)),
    "`TIMESTAMP_NTZ`": Case(x=("TIMESTAMP_NTZ", "2024-01-31 10:00:00")),
    "`VARIANT`": Case(x=("VARIANT", "text")),
    "`variantShredding`": Case("delta.enableVariantShredding=true", x=("VARIANT", "text")),
    "`INTERVAL`": Case(x=("INTERVAL DAY", "3")),
    "`intervalTypes`": Case("delta.feature.intervalTypes=supported"),
    "a collation": Case(x=("STRING COLLATE UTF8_LCASE", "text")),
    "`VOID`": Case(x=("VOID", None)),
    "a `VOID` that was given a type": Case(x=("VOID", None), then=("alter set-type x STRING",)),
}


def on_disk(path):
    return Table(str(path), fs.SubTreeFileSystem(str(path), fs.LocalFileSystem()))


def described(table):
    return {verdict["reader"]: verdict for verdict in table.json("describe")["readers"]}


def build(case, table):
    """Also checks that each change names the readers that it shuts out."""
    flags = [f"--property={setting}" for setting in case.properties.split()]
    table.run("create", "--schema", f"id BIGINT, n INT, p STRING, x {case.x[0]}", "--partition-by=p", *flags)
    rows = [{"id": i, "n": 10 * i, "p": "ab"[i > 1], "x": case.x[1]} for i in (1, 2, 3)]
    table.run("append", "-", stdin="\n".join(map(json.dumps, rows)).encode())
    for step in case.then:
        before = described(table)
        done = table.attempt(*step.split())
        assert done.returncode == 0, done.stderr
        lost = [name for name, now in described(table).items() if before[name]["reads"] and not now["reads"]]
        assert [name for name in before if name.encode() in done.stderr] == lost
        assert bool(SHUT_OUT.match(done.stderr)) == bool(lost)


def outcome(read, table):
    try:
        rows = read(table).to_pylist()
    except Exception as error:
        if not REFUSAL.search(str(error)):
            raise
        return "refuses"
    # A VARIANT is right as its two binaries, and as its value.
    right = [table.scan().to_pylist(), list(map(json.loads, table.run("scan", "--format=jsonl").splitlines()))]
    same = any(len(rows) == len(ours) and all(row in rows for row in ours) for ours in right)
    return "yes" if same else "**wrong**"


def test_the_docs_and_describe_say_what_each_reader_does(tmp_path):
    lines = ["| The table has | " + " | ".join(READERS) + " |", "|---" * (len(READERS) + 1) + "|"]
    for number, (name, case) in enumerate(CASES.items()):
        table = on_disk(tmp_path / str(number))
        build(case, table)
        found = {reader: outcome(read, table) for reader, read in READERS.items()}
        said = described(table)
        for reader, result in found.items():
            reason = said[reader].get("reason", "")
            assert result == ("yes" if said[reader]["reads"] else "refuses" if "refuses" in reason else "**wrong**"), (
                f"{name}: {said[reader]}"
            )
        lines.append(f"| {name} | " + " | ".join(found.values()) + " |")
    page = PAGE.read_text()
    generated = re.sub(r"(?m)^\| The table has \|.*\n(\|.*\n)*", lambda _: "\n".join(lines) + "\n", page)
    if os.environ.get("UPDATE_DOCS"):
        PAGE.write_text(generated)
    assert PAGE.read_text() == generated, "run this test with UPDATE_DOCS=1"
    assert lines[-1] in generated


def test_the_docs_name_the_installed_versions():
    command = [tool("DUCKDB_PYTHON"), "-c", "import duckdb; print(duckdb.__version__)"]
    duckdb = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    for name in (f"delta-rs {version('deltalake')}", f"Polars {version('polars')}", f"DuckDB {duckdb}"):
        assert name in PAGE.read_text()


def test_a_replaced_schema_keeps_its_partition_values_for_duckdb(tmp_path):
    table = on_disk(tmp_path / "table")
    build(Case(MAPPED), table)
    table.run("overwrite", "-", "--overwrite-schema", stdin=b'{"id": 7, "p": "c", "z": true}')
    assert by_duckdb(table).to_pylist() == [{"id": 7, "p": "c", "z": True}]


def test_void_in_an_array_is_neither_written_nor_adopted(tmp_path):
    table = on_disk(tmp_path / "table")
    data = tmp_path / "table" / "rows.parquet"
    data.parent.mkdir()
    parquet.write_table(pa.table({"id": [1], "x": [[None]]}), data)
    done = table.attempt("convert")
    assert done.returncode != 0
    assert b"cannot hold VOID" in done.stderr
    typed = on_disk(tmp_path / "typed")
    typed.run("append", data)
    assert [outcome(read, typed) for read in READERS.values()] == ["yes"] * len(READERS)


def test_delta_rs_obeys_properties_however_they_were_typed(tmp_path):
    table = on_disk(tmp_path / "table")
    build(Case("delta.appendOnly=TRUE"), table)
    table.run("alter", "set-property", "delta.deletedFileRetentionDuration=4 Weeks 2 days")
    with pytest.raises(Exception, match=r"(?i)append.only"):
        DeltaTable(table.url).delete("id = 1")
    with pytest.raises(Exception, match="720 hours"):
        DeltaTable(table.url).vacuum(retention_hours=719)
    assert table.scan().num_rows == 3
