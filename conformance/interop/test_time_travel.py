"""Travel by timestamp, among commits that share a second."""

import datetime as dt
import os
from collections import Counter
from itertools import accumulate

import pytest
from pyarrow import fs

EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
MILLISECOND = dt.timedelta(milliseconds=1)


def append(table, row):
    table.run("append", "-", stdin=f"id\n{row}\n".encode())


def stored_times(table):
    """Returns when the store says that each commit was written, in epoch milliseconds."""
    listing = sorted(table.files.get_file_info(fs.FileSelector("_delta_log")), key=lambda info: info.path)
    return [info.mtime_ns // 10**6 for info in listing if info.extension == "json"]


def check_travel(table, times):
    assert [entry["timestamp"] for entry in reversed(table.json("history"))] == times

    def ids_at(millis):
        return sorted(table.scan("--timestamp", (EPOCH + millis * MILLISECOND).isoformat())["id"].to_pylist())

    for version, millis in enumerate(times):
        assert ids_at(millis) == list(range(version + 1))
        if version > 0:
            assert ids_at(millis - 1) == list(range(version))
    assert ids_at(times[-1] + 10**9) == list(range(len(times)))
    assert table.attempt("scan", "--timestamp", times[0] - 1).returncode == 1


def test_each_commit_of_one_second_is_reachable(table):
    for row in range(100):
        append(table, row)
        times = stored_times(table)
        if row >= 5 and max(Counter(millis // 1000 for millis in times).values()) >= 3:
            break
    else:
        pytest.fail("no three commits fell within one second")

    # A commit that is not later than the one before it counts as a millisecond after it.
    check_travel(table, list(accumulate(times, lambda previous, millis: max(previous + 1, millis))))


@pytest.mark.parametrize("table", ["disk"], indirect=True)
def test_commits_with_equal_or_backward_file_times_stay_in_order(table):
    second = 1_700_000_000
    for version, seconds in enumerate([second, second, second, second - 5, second + 1]):
        append(table, version)
        os.utime(f"{table.url}/_delta_log/{version:020}.json", (seconds, seconds))

    check_travel(table, [second * 1000 + millis for millis in (0, 1, 2, 3, 1000)])
