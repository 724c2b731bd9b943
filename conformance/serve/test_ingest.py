"""Rows over HTTP, as delta-rs finds them."""

import http.client
import itertools
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pyarrow as pa
from deltalake import DeltaTable
from running import deltactl, serving

KILLS = 50
APPLICATIONS = 4
UNDER_WAY = 3
ROWS_PER_BATCH = 5


def post(url, query, body, media_type="application/x-ndjson"):
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)
    try:
        connection.request("POST", f"/v1/tables/events/rows?{query}", body, {"Content-Type": media_type})
        reply = connection.getresponse()
        return reply.status, json.loads(reply.read())
    finally:
        connection.close()


class Clients:
    """Each application keeps several batches under way, and sends each until it is acknowledged."""

    def __init__(self):
        self.url = ""
        self.is_up = threading.Event()
        self.was_answered = threading.Event()
        self.is_ending = False
        self.has_given_up = False
        self.numbers = [itertools.count(1) for _ in range(APPLICATIONS)]
        self.acknowledged = []
        self.repeats = []

    def run(self, app):
        while not self.is_ending:
            batch = next(self.numbers[app])
            rows = [(app, batch, row) for row in range(ROWS_PER_BATCH)]
            body = "".join(json.dumps(dict(zip(("app", "batch", "row"), row, strict=True))) + "\n" for row in rows)
            if self.send(f"app-id=app-{app}&batch-id={batch}", body)["skipped"]:
                self.repeats.append((app, batch))
            self.acknowledged.extend(rows)
            self.was_answered.set()

    def send(self, query, body):
        while self.is_up.wait() and not self.has_given_up:
            try:
                status, answer = post(self.url, query, body)
            except (OSError, http.client.HTTPException):
                time.sleep(0.005)
                continue
            if status == 200:
                return answer
            assert status == 409, answer
        raise AssertionError(f"{query} was never acknowledged")


def test_every_acknowledged_row_is_there_once_after_kills(tmp_path):
    deltactl("create", tmp_path / "events", "--schema", "app INT, batch BIGINT, row INT")
    clients, pauses = Clients(), random.Random(1)
    with ThreadPoolExecutor(APPLICATIONS * UNDER_WAY) as pool:
        running = [pool.submit(clients.run, app) for app in range(APPLICATIONS) for _ in range(UNDER_WAY)]
        try:
            for _ in range(KILLS):
                with serving(tmp_path) as server:
                    clients.url = server.url
                    clients.was_answered.clear()
                    clients.is_up.set()
                    assert clients.was_answered.wait(60)
                    time.sleep(pauses.uniform(0, 0.1))
                    server.process.kill()
                    clients.is_up.clear()
            with serving(tmp_path) as server:
                clients.url, clients.is_ending = server.url, True
                clients.is_up.set()
                for client in running:
                    client.result(60)
        finally:
            clients.has_given_up = True
            clients.is_up.set()

    found = DeltaTable(tmp_path / "events").to_pyarrow_table().to_pylist()
    assert sorted(tuple(row.values()) for row in found) == sorted(clients.acknowledged)
    assert len(found) >= KILLS * ROWS_PER_BATCH
    print(f"{len(found)} rows; {len(clients.repeats)} batches had landed without an answer")


def test_pyarrows_streams_are_taken(tmp_path):
    deltactl("create", tmp_path / "events", "--schema", "kind STRING, note STRING, price DECIMAL(9,2), tags ARRAY<INT>")
    rows = pa.table(
        {
            "kind": pa.array(["a", None, "a"]).dictionary_encode(),
            "note": pa.array(["x" * 40, "y", None], pa.string_view()),
            "price": pa.array([Decimal("1.25"), None, Decimal("3.00")], pa.decimal128(9, 2)),
            "tags": pa.array([[1, None], [], None], pa.large_list(pa.int32())),
        }
    )
    with serving(tmp_path) as server:
        for compression in (None, "lz4", "zstd"):
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(
                sink, rows.schema, options=pa.ipc.IpcWriteOptions(compression=compression)
            ) as writer:
                writer.write_table(rows, max_chunksize=2)
            status, answer = post(server.url, "", sink.getvalue().to_pybytes(), "application/vnd.apache.arrow.stream")
            assert (status, answer.get("rows")) == (200, 3), answer
    found = DeltaTable(tmp_path / "events").to_pyarrow_table().to_pylist()
    assert sorted(found, key=repr) == sorted(rows.to_pylist() * 3, key=repr)
