"""delta-rs writes to hidden partitions, and reads a table whose partitioning has changed."""

from datetime import UTC, datetime

import pyarrow as pa
from harness import Table, by_id


def test_delta_rs_fills_the_transforms_and_follows_a_new_layout(table: Table) -> None:
    transforms = "day(ts), hour(ts), bucket(16, id), truncate(10, id), truncate(2, s)"
    table.run("create", "--schema", "id BIGINT, ts TIMESTAMP, s STRING", "--partition-by", transforms)
    table.run("append", "-", stdin=b'{"id": -77, "ts": "1969-12-31T23:30:00Z", "s": "zeta"}')
    at = pa.array([datetime(1969, 12, 31, 23, 30, tzinfo=UTC)], pa.timestamp("us", "UTC"))
    row = pa.table({"id": [-77], "ts": at, "s": ["zeta"]})
    table.delta_rs_append(row)
    ours, theirs = by_id(table.scan("--where", "id = -77 AND ts < '1970-01-01'"))
    assert ours == theirs

    assert table.json("alter", "partition-by", "month(ts)")["numKeptFiles"] == 2
    table.delta_rs_append(row)
    rows = by_id(table.delta_rs_scan())
    assert rows == by_id(table.scan()) == rows[:1] * 3
