"""deltactl against Unity Catalog's own server, with Delta Kernel for Java as the other client."""

import json
import time
from concurrent.futures import ThreadPoolExecutor, wait
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from random import Random
from threading import Thread

import pytest
from judge import Deltactl
from unity_server import VENDED_KEY, VENDED_TOKEN, kernel_client, unity_server


@pytest.fixture(scope="module")
def unity(tmp_path_factory):
    with unity_server(tmp_path_factory.mktemp("unity")) as started:
        yield started


@pytest.fixture(scope="module")
def kernel(unity, tmp_path_factory):
    with kernel_client(unity, tmp_path_factory.mktemp("kernel")) as started:
        yield started


@pytest.fixture
def deltactl(unity):
    return Deltactl("main", {"kind": "unity", "url": unity.url})


def append(deltactl, table, *ids):
    deltactl("append", table, "-", "--input-format", "csv", stdin="id\n" + "".join(f"{n}\n" for n in ids))


def ids_in(deltactl, table, *flags):
    return sorted(int(line) for line in deltactl("scan", table, "--format", "csv", *flags).split()[1:])


def refusal(deltactl, *args):
    done = deltactl.attempt(*args)
    assert done.returncode == 1
    return done.stderr


def columns(entry):
    return [(column["name"], column["type_text"]) for column in entry["columns"]]


def test_kernel_and_deltactl_race_200_appends(deltactl, kernel, unity):
    deltactl("create", "main.sales.race", "--schema", "id BIGINT")
    assert kernel("read race") == []
    # In each round deltactl, which is faster, starts somewhere in the first half of the last round's time.
    draw, took = Random(1), 0
    with ThreadPoolExecutor() as pool:
        for n in range(100):
            started = time.monotonic()
            theirs = pool.submit(kernel, f"append race {n}")
            wait([theirs], timeout=took * draw.random())
            append(deltactl, "main.sales.race", 100 + n)
            theirs.result()
            took = (time.monotonic() - started) / 2
    assert kernel("read race") == list(range(200))
    assert ids_in(deltactl, "main.sales.race") == list(range(200))

    staged = Path(unity.entry("race")["storage_location"].removeprefix("file://"), "_delta_log/_staged_commits")
    ours = ["delta-go" in file.read_text() for file in staged.glob("*.json") if not file.name.startswith("0" * 20)]
    losses = {"deltactl": ours.count(True) - 100, "Kernel": ours.count(False) - 100}
    print("races lost:", losses)
    assert sum(losses.values()) > 0


def test_deltactl_uses_a_table_of_kernel(deltactl, kernel):
    kernel("create theirs")
    kernel("append theirs 1")
    assert ids_in(deltactl, "main.sales.theirs") == [1]
    append(deltactl, "main.sales.theirs", 2, 3)
    assert kernel("read theirs") == [1, 2, 3]


def test_kernel_uses_a_table_of_deltactl(deltactl, kernel):
    deltactl("sql", "CREATE TABLE main.sales.ours AS SELECT * FROM VALUES (1L), (2L), (3L) AS t(id)")
    deltactl("sql", "DELETE FROM main.sales.ours WHERE id = 2")
    assert kernel("read ours") == [1, 3]
    kernel("append ours 4")
    deltactl("optimize", "main.sales.ours")
    deltactl("checkpoint", "main.sales.ours")
    deltactl("vacuum", "main.sales.ours", "--retain", "0", "--force")
    assert ids_in(deltactl, "main.SALES.Ours") == kernel("read ours") == [1, 3, 4]


def test_the_entry_of_a_managed_table_follows_its_commits(deltactl, unity):
    table = "main.sales.changing"
    deltactl("sql", f"CREATE TABLE {table} (id BIGINT, day DATE) PARTITIONED BY (day) TBLPROPERTIES (a = 1, b = 2)")
    table_id = unity.entry("changing")["table_id"]
    for change in [
        "ADD COLUMN tags MAP<STRING, ARRAY<DECIMAL(9,2)>>",
        "SET TBLPROPERTIES (a = 3, 'delta.columnMapping.mode' = 'name')",
        "UNSET TBLPROPERTIES (b)",
        "RENAME COLUMN day TO sold",
    ]:
        deltactl("sql", f"ALTER TABLE {table} {change}")
    deltactl("alter", table, "set-comment", "what was sold")
    entry = unity.entry("changing")
    assert columns(entry) == [("id", "bigint"), ("sold", "date"), ("tags", "map<string,array<decimal(9,2)>>")]
    assert [column["partition_index"] for column in entry["columns"]] == [None, 0, None]
    properties = entry["properties"]
    assert (properties["a"], properties.get("b"), properties["delta.feature.columnMapping"]) == ("3", None, "supported")
    assert entry["comment"] == "what was sold"

    replace = f"CREATE OR REPLACE TABLE {table} CLUSTER BY (n) TBLPROPERTIES ('delta.enableRowTracking' = true)"
    deltactl("sql", f"{replace} AS SELECT 7 AS n")
    deltactl("sql", f"INSERT INTO {table} VALUES (8)")
    entry = unity.entry("changing")
    assert (entry["table_id"], columns(entry), entry["comment"] or "") == (table_id, [("n", "int")], "")
    assert "a" not in entry["properties"]
    assert entry["properties"]["delta.rowTracking.rowIdHighWaterMark"] == "1"
    assert any(key.endswith("clusteringColumns") for key in entry["properties"])
    assert ids_in(deltactl, table) == [7, 8]

    deltactl("catalog", "drop", table)
    assert "changing" not in deltactl("catalog", "tables", "main.sales")


def test_an_external_table_is_registered_read_and_unregistered(deltactl, unity):
    path = unity.root / "an external one"
    deltactl("create", path, "--schema", "id BIGINT")
    append(deltactl, path, 1)
    for _ in range(2):
        deltactl("catalog", "register", "main.sales.External", path)
    append(deltactl, "main.sales.external", 2)
    entry = unity.entry("external")
    assert (entry["table_type"], entry["updated_at"]) == ("EXTERNAL", entry["created_at"])
    assert ids_in(deltactl, "main.sales.external") == [1, 2]
    deltactl("sql", "ALTER TABLE main.sales.external ADD COLUMN note STRUCT<at: TIMESTAMP>")
    assert columns(unity.entry("external")) == [("id", "bigint"), ("note", "struct<at:timestamp>")]
    assert "external" in deltactl("catalog", "tables", "main.sales")
    deltactl("catalog", "unregister", "main.sales.external")
    assert "no Delta table named" in refusal(deltactl, "scan", "main.sales.external")
    assert deltactl("sql", f"SELECT count(*) AS n FROM '{path}'", "--format", "csv").split() == ["n", "2"]


def test_what_works_on_a_managed_table_and_what_is_refused(deltactl, unity):
    table = "main.sales.limits"
    deltactl("create", table, "--schema", "id BIGINT")
    append(deltactl, table, 1, 9)
    deltactl("tag", "create", table, "first")
    append(deltactl, table, 2, 8)
    assert ids_in(deltactl, table, "--tag", "first") == [1, 9]
    deltactl("index", "create", table, "id")
    done = deltactl.attempt("scan", table, "--where", "id = 8", "--explain")
    assert "2 after statistics, 1 after the record index" in done.stdout + done.stderr
    assert ids_in(deltactl, table, "--where", "id = 8") == [8]

    assert "a second log" in refusal(deltactl, "branch", "create", table, "work")
    assert "commits that the catalog has ratified" in refusal(deltactl, "erase", table, "--where", "id = 1")
    assert "open it by its name" in refusal(deltactl, "scan", unity.entry("limits")["storage_location"])
    assert ids_in(deltactl, table) == [1, 2, 8, 9]


@pytest.mark.parametrize(("bucket", "key", "token"), [("lake", VENDED_KEY, VENDED_TOKEN), ("other", "testkey", None)])
def test_a_bucket_gets_the_credentials_of_the_server_if_that_has_any(unity, bucket, key, token):
    field = {"name": "id", "type": "long", "nullable": True, "metadata": {}}
    column = {"name": "id", "type_text": "bigint", "type_name": "LONG", "type_json": json.dumps(field), "position": 0}
    name = {"catalog_name": "main", "schema_name": "sales", "name": bucket}
    place = {"table_type": "EXTERNAL", "data_source_format": "DELTA", "storage_location": f"s3://{bucket}/t"}
    unity.call("/tables", name | place | {"columns": [column]})
    seen = set()

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            signer = self.headers["Authorization"].split("Credential=")[1].split("/")[0]
            seen.add((signer, self.headers["X-Amz-Security-Token"]))
            self.send_response(403)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Refusing) as store:
        Thread(target=store.serve_forever, daemon=True).start()
        endpoint = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{store.server_port}"}
        deltactl = Deltactl("main", {"kind": "unity", "url": unity.url}, endpoint)
        assert "403" in refusal(deltactl, "scan", f"main.sales.{bucket}")
        store.shutdown()
    assert seen == {(key, token)}
    if token:
        done = deltactl.attempt("scan", "main.sales.lake", "--dynamodb-table", "commits")
        assert (done.returncode, "open it by its path" in done.stderr) == (2, True)
