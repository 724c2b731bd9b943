"""Commits on S3 when writers are killed, when the store has no conditional writes, and when the mechanism changes."""

import os
import random
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from loopback_proxy import proxy

pytestmark = pytest.mark.parametrize("table", ["s3"], indirect=True)

ROWS = 3
KILLS = 200
LEAST_ACKNOWLEDGED = 20
KILLED_WRITERS = 2
RACING_WRITERS = 8
RACING_APPENDS = 8


def rows_of(batch):
    return ("batch,row\n" + "".join(f"{batch},{row}\n" for row in range(ROWS))).encode()


def append(table, batch, *flags):
    return table.json("append", "-", *flags, stdin=rows_of(batch))


def refusal(table):
    done = table.attempt("append", "-", stdin=rows_of(-1))
    assert done.returncode == 1, done
    return done.stderr.decode()


def batches_in(table):
    """Returns the table's batches, having checked that both engines see each of them whole and once."""
    ours = Counter(table.scan()["batch"].to_pylist())
    assert Counter(table.delta_rs_scan()["batch"].to_pylist()) == ours
    assert set(ours.values()) == {ROWS}
    assert table.delta_rs().version() == len(ours) - 1
    return set(ours)


def append_or_die(table, batch, seconds):
    """Returns whether the append was acknowledged, and whether it was killed. Both can hold."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(table.command_line("append", "-"), env=os.environ | table.settings, **pipes) as writer:
        try:
            printed, errors = writer.communicate(rows_of(batch), timeout=seconds)
        except subprocess.TimeoutExpired:
            writer.kill()
            printed, errors = writer.communicate()
    assert writer.returncode in (0, -signal.SIGKILL), errors
    assert not errors
    return b"Appended" in printed, writer.returncode != 0


@pytest.mark.parametrize("mechanism", ["if-none-match", "dynamodb"])
def test_killed_writers_lose_and_double_nothing(table, mechanism, request):
    if mechanism == "dynamodb":
        table = replace(table, settings=request.getfixturevalue("dynamodb"))
    started = time.monotonic()
    append(table, 0)
    first_duration = time.monotonic() - started

    def write(writer):
        moments, span = random.Random(writer), first_duration
        outcomes, kills = {}, 0
        while kills < KILLS // KILLED_WRITERS or sum(outcomes.values()) < LEAST_ACKNOWLEDGED // KILLED_WRITERS:
            batch = 1 + writer + KILLED_WRITERS * len(outcomes)
            outcomes[batch], killed = append_or_die(table, batch, moments.uniform(0, span))
            kills += killed
            # The span grows until some appends survive, so on any machine the kills cover a whole one.
            span *= 1.02 if killed else 0.94
        return outcomes

    with ThreadPoolExecutor(KILLED_WRITERS) as pool:
        outcomes = {0: True} | dict(pair for each in pool.map(write, range(KILLED_WRITERS)) for pair in each.items())

    acknowledged = {batch for batch, outcome in outcomes.items() if outcome}
    landed = batches_in(table)
    print(f"{len(outcomes)} appends, {len(acknowledged)} acknowledged, {len(landed)} landed")
    assert acknowledged <= landed < set(outcomes)
    assert append(table, -1)["version"] == len(landed)


@pytest.fixture
def careless_store(endpoint):
    with proxy(endpoint, strip_if_none_match=True) as url:
        yield {"AWS_ENDPOINT_URL_S3": url}


def test_a_store_without_conditional_writes_is_refused(table, careless_store):
    append(table, 0)
    message = refusal(replace(table, settings=careless_store))

    assert "does not honour If-None-Match" in message
    assert "--dynamodb-table" in message
    assert batches_in(table) == {0}


def test_dynamodb_keeps_racing_writers_apart(table, careless_store, dynamodb):
    table = replace(table, settings=careless_store | dynamodb)
    batches = range(RACING_WRITERS * RACING_APPENDS)
    with ThreadPoolExecutor(RACING_WRITERS) as pool:
        commits = list(pool.map(lambda batch: append(table, batch), batches))

    assert sorted(commit["version"] for commit in commits) == list(batches)
    assert batches_in(table) == set(batches)


def test_a_table_moves_to_dynamodb_and_back(table, dynamodb):
    claimed = replace(table, settings=dynamodb)
    append(table, 0)
    append(claimed, 1)
    assert "its writers use DynamoDB" in refusal(table)
    assert f"writers call it {table.url}" in refusal(replace(claimed, url=table.url.replace("s3:", "s3a:")))

    claimed.run("dynamodb release", "--writers-stopped")
    append(table, 2)
    append(claimed, 3)
    append(table, 4, "--ignore-dynamodb")
    assert batches_in(table) == set(range(5))


def test_a_deleted_table_is_released_before_it_is_made_again(table, dynamodb):
    table = replace(table, settings=dynamodb)
    append(table, 0)
    table.files.delete_dir_contents("", accept_root_dir=True)
    assert "deltactl dynamodb release" in refusal(table)

    table.run("dynamodb release", "--writers-stopped")
    append(table, 1)
    assert batches_in(table) == {1}
