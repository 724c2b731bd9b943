"""delta-rs goes on with a table that has tags and branches."""

import pyarrow as pa
from harness import Table, by_id


def test_delta_rs_reads_a_publish_and_its_vacuum_breaks_only_the_tag(table: Table) -> None:
    table.delta_rs_append(pa.table({"id": [1, 2]}))
    table.run("tag create", "start")
    table.run("branch create", "load")
    table.run("append", "-", "--input-format", "csv", "--branch", "load", stdin=b"id\n3\n")
    table.run("delete", "--where", "id = 1", "--branch", "load")
    table.delta_rs_append(pa.table({"id": [40]}))
    table.run("branch publish", "load")
    assert [row["id"] for row in by_id(table.delta_rs_scan())] == [2, 3, 40]

    table.delta_rs().vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False, full=True)
    doctor = table.attempt("doctor")
    assert doctor.returncode == 1
    assert b"the tag start has lost 1 of the files" in doctor.stdout
    table.run("branch drop", "load")
    table.run("tag drop", "start")
    table.run("doctor")
    assert by_id(table.scan()) == by_id(table.delta_rs_scan())
