"""deltactl ingest lands every row once, however often it is killed."""

import json
import random
import signal
import subprocess
import time

import pytest
from harness import Table

KILLS = 50
BATCH = 20
RECORDS = 40_000
BAD = set(range(7, RECORDS, 97))

pytestmark = pytest.mark.parametrize("table", ["disk"], indirect=True)


def commit_count(table: Table, known: int) -> int:
    while table.files.get_file_info(f"_delta_log/{known:020}.json").is_file:
        known += 1
    return known


def await_commits(table: Table, process, known: int, wanted: int) -> None:
    deadline = time.monotonic() + 60
    while commit_count(table, known) < wanted:
        assert process.poll() is None, "it ended by itself"
        assert time.monotonic() < deadline, "it made no progress"
        time.sleep(0.001)


def test_killed_ingest_lands_every_row_once(table, tmp_path):
    source, rejects = tmp_path / "input.jsonl", tmp_path / "rejects.jsonl"
    lines = [f'{{"id":{i}' + ("" if i in BAD else "}") for i in range(RECORDS)]
    source.write_text("\n".join(lines) + "\n")
    args = ["--app-id", "loader", "--rejects", rejects]
    rng, commits = random.Random(5), 0
    for _ in range(KILLS):
        with source.open() as stdin:
            process = subprocess.Popen(table.command_line("ingest", *args, "--max-rows", BATCH), stdin=stdin)
        try:
            await_commits(table, process, commits, commits + rng.randint(1, 4))
            time.sleep(rng.uniform(0, 0.004))
        finally:
            process.kill()
        assert process.wait() == -signal.SIGKILL
        commits = commit_count(table, commits)

    result = table.json("ingest", source, *args)
    assert KILLS * BATCH <= result["numSkipped"] < RECORDS
    assert sorted(table.delta_rs_scan()["id"].to_pylist()) == [i for i in range(RECORDS) if i not in BAD]
    assert table.delta_rs().transaction_version("loader") == RECORDS
    # A kill may tear a line, which the next run writes again.
    kept = [json.loads(line) for line in rejects.read_text().splitlines() if line.endswith('"}')]
    assert {(reject["line"], reject["raw"]) for reject in kept} == {(i + 1, lines[i]) for i in BAD}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_signal_drains_an_open_pipe(table, stop):
    line = table.command_line("ingest", "--max-rows", 2, "--max-wait", "1h")
    with subprocess.Popen(line, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"id\n1\n2\n3\n4")
        await_commits(table, process, 0, 1)
        process.send_signal(stop)
        assert process.wait(60) == 0
    assert sorted(table.delta_rs_scan()["id"].to_pylist()) == [1, 2, 3]
