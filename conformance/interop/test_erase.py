"""Erasure in tables that delta-rs writes too."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from deltalake.exceptions import DeltaError
from harness import Table, by_id
from pyarrow import fs

ERASE = ("--where", "name = 'zebulon'", "--force", "--grace", "0")


def people(*names: str, first: int) -> pa.Table:
    return pa.table({"id": range(first, first + len(names)), "name": names, "note": [f"of {name}" for name in names]})


def traces(table: Table) -> list[str]:
    found = []
    for info in table.files.get_file_info(fs.FileSelector("", recursive=True)):
        text = info.path
        if info.is_file:
            stored = table.files.open_input_stream(info.path).read()
            text += stored.decode("latin-1")
            if stored.startswith(b"PAR1"):
                text += str(pq.read_table(pa.BufferReader(stored)).to_pylist())
        if "zebulon" in text:
            found.append(info.path)
    return found


def erase(table: Table) -> None:
    assert traces(table)
    table.run("erase", *ERASE)
    assert traces(table) == []


def test_delta_rs_goes_on_after_an_erasure(table: Table) -> None:
    write_deltalake(
        table.url,
        people("ann", "zebulon", "bob", first=1),
        partition_by=["name"],
        configuration={"delta.enableChangeDataFeed": "true"},
        storage_options=table.storage_options,
    )
    table.delta_rs().update({"id": "id + 10"}, predicate="name = 'zebulon'")
    table.delta_rs().create_checkpoint()
    erase(table)

    table.delta_rs_append(people("cy", first=4))
    table.delta_rs().delete("id = 1")
    table.delta_rs().create_checkpoint()
    assert traces(table) == []
    assert [row["name"] for row in by_id(table.delta_rs_scan())] == ["bob", "cy"]
    assert by_id(table.scan()) == by_id(table.delta_rs_scan())
    assert "ERASE" in [entry["operation"] for entry in table.delta_rs().history()]


def test_a_stale_handle_of_delta_rs_loses_no_commit(table: Table) -> None:
    table.delta_rs_append(people("ann", "zebulon", first=1))
    stale, want = table.delta_rs(), [1]
    erase(table)
    with suppress(DeltaError):
        stale.create_write_transaction([], mode="append", schema=stale.schema())
    first = table.files.open_input_stream("_delta_log/00000000000000000001.json").read()
    assert b"thisVersionWasErased" in first
    with suppress(DeltaError):
        write_deltalake(stale, people("cy", first=4), mode="append")
        want.append(4)
    assert [row["id"] for row in by_id(table.scan())] == want


def test_delta_rs_skips_no_erased_change(table: Table) -> None:
    feed = {"delta.enableChangeDataFeed": "true"}
    write_deltalake(table.url, people("ann", first=1), configuration=feed, storage_options=table.storage_options)
    table.delta_rs_append(people("zebulon", "bob", first=2))
    erase(table)
    table.delta_rs_append(people("cy", first=4))
    with pytest.raises(Exception, match="erased"):
        table.delta_rs().load_cdf(starting_version=1).read_all()
