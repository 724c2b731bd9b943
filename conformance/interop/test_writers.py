"""Separate processes that append to one table at once."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

WRITERS = 8
APPENDS = 50


def test_racing_appends_all_land_once(table):
    def write(writer):
        ids = range(writer * APPENDS, (writer + 1) * APPENDS)
        return [table.json("append", "-", stdin=f"id\n{row}\n".encode()) for row in ids]

    # There is no table yet, so the writers also race to make it.
    with ThreadPoolExecutor(WRITERS) as pool:
        commits = [commit for commits in pool.map(write, range(WRITERS)) for commit in commits]

    each_once = list(range(WRITERS * APPENDS))
    assert sorted(commit["version"] for commit in commits) == each_once
    assert sum(commit["created"] for commit in commits) == 1
    assert table.delta_rs().version() == each_once[-1]
    assert sorted(table.scan()["id"].to_pylist()) == each_once
    assert sorted(table.delta_rs_scan()["id"].to_pylist()) == each_once
    assert [name for name in table.log_names() if name.startswith(".")] == []


@pytest.mark.parametrize("table", ["s3"], indirect=True)
def test_deltactl_and_delta_rs_append_at_once_and_lose_nothing(table):
    writers, appends = 4, 15
    table.run("create", "--schema", "id BIGINT")
    in_step = threading.Barrier(writers, timeout=120)

    def write(writer):
        for row in range(writer * appends, (writer + 1) * appends):
            in_step.wait()
            if writer % 2:
                table.delta_rs_append(pa.table({"id": [row]}))
            else:
                table.run("append", "-", stdin=f"id\n{row}\n".encode())

    with ThreadPoolExecutor(writers) as pool:
        list(pool.map(write, range(writers)))

    each_once = list(range(writers * appends))
    assert table.delta_rs().version() == len(each_once)
    assert sorted(table.scan()["id"].to_pylist()) == each_once
    assert sorted(table.delta_rs_scan()["id"].to_pylist()) == each_once
