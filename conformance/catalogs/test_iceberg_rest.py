"""Iceberg's own REST server lists our tables, and PyIceberg reads them through it."""

import json
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from judge import JAVA, TOOLS, Deltactl, free_port, jars, server

SHARED = [
    "--property",
    "delta.enableIcebergCompatV2=true",
    "--property",
    "delta.universalFormat.enabledFormats=iceberg",
]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    home, port = tmp_path_factory.mktemp("iceberg"), free_port()
    settings = {
        "CATALOG_REST_PORT": str(port),
        "CATALOG_WAREHOUSE": f"file://{home}/warehouse",
        "CATALOG_URI": f"jdbc:sqlite:{home}/catalog.db?busy_timeout=30000",
    }
    with server([*JAVA, "-cp", jars("iceberg"), "org.apache.iceberg.rest.RESTCatalogServer"], port, home, settings):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def pyiceberg(url):
    command = [TOOLS / "venv/bin/python", Path(__file__).with_name("iceberg_client.py"), url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:

        def call(*request):
            print(json.dumps(request), file=client.stdin, flush=True)
            reply = json.loads(client.stdout.readline())
            assert "error" not in reply, reply["error"]
            return reply["result"]

        yield call


class Orders:
    """A Delta table that is registered in a namespace of its own."""

    def __init__(self, url, pyiceberg, path, namespace):
        self.url, self.pyiceberg, self.path, self.namespace = url, pyiceberg, path, namespace
        self.in_iceberg, self.name = f"{namespace}.orders", f"ice.{namespace}.orders"
        self.deltactl = Deltactl("ice", {"kind": "icebergrest", "url": url})
        pyiceberg("create_namespace", namespace)
        self.deltactl("create", path, "--schema", "id BIGINT, region STRING, price DECIMAL(9,2)", *SHARED)
        self.append(path, 1, "north")
        self.deltactl("catalog", "register", self.name, path)

    def append(self, table, key, region):
        return self.deltactl("append", table, "-", stdin=f"id,region,price\n{key},{region},1.50\n")

    def unseen(self, *args):
        """Changes the table where no catalog is configured."""
        done = Deltactl("unrelated", {"url": str(self.path.parent)}).attempt(*args)
        assert done.returncode == 0
        assert "do not see this version" in done.stderr

    def entry(self):
        with urllib.request.urlopen(f"{self.url}/v1/namespaces/{self.namespace}/tables/orders") as reply:
            return json.load(reply)["metadata"]

    def ids(self, where="true"):
        return [row["id"] for row in self.pyiceberg("rows", self.in_iceberg, where)]


@pytest.fixture
def orders(url, pyiceberg, tmp_path):
    return Orders(url, pyiceberg, tmp_path / "orders", tmp_path.name)


def test_readers_follow_every_kind_of_commit(orders, pyiceberg):
    deltactl, name = orders.deltactl, orders.name
    assert pyiceberg("rows", orders.in_iceberg) == [{"id": 1, "region": "north", "price": "1.50"}]
    orders.append(name.upper(), 2, "south")
    orders.append(orders.path, 3, "south")
    assert orders.ids() == [1, 2, 3]
    deltactl("delete", name, "--where", "id = 2")
    assert orders.ids() == [1, 3]
    assert len(orders.entry()["schemas"]) == 1

    deltactl("alter", name, "add-column", "tags MAP<STRING, ARRAY<DECIMAL(5,1)>>, note STRING COMMENT 'free text'")
    deltactl("alter", name, "rename-column", "price", "cost")
    deltactl("sql", f"UPDATE {name} SET note = 'late' WHERE id = 3")
    assert pyiceberg("rows", orders.in_iceberg, "note = 'late'") == [
        {"id": 3, "region": "south", "cost": "1.50", "tags": None, "note": "late"}
    ]
    deltactl("alter", name, "rename-column", "cost", "price")
    deltactl("alter", name, "drop-column", "tags")
    deltactl("optimize", name)
    deltactl("vacuum", name, "--retain", "0s", "--force")
    assert len(list(orders.path.rglob("part-*.parquet"))) == 1
    assert pyiceberg("rows", orders.in_iceberg) == [
        {"id": 1, "region": "north", "price": "1.50", "note": None},
        {"id": 3, "region": "south", "price": "1.50", "note": "late"},
    ]
    assert deltactl("scan", name, "--count") == "2\n"
    assert len(orders.entry()["snapshots"]) == 2
    assert len(list(orders.path.glob("metadata/0*.metadata.json"))) == 11


def test_partitions_keep_the_ids_of_their_manifests(orders):
    deltactl, name = orders.deltactl, orders.name
    orders.append(name, 2, "south")
    deltactl("alter", name, "partition-by", "region")
    assert orders.ids("region = 'south'") == [2]
    deltactl("alter", name, "rename-column", "region", "area")
    assert orders.ids("area = 'south'") == [2]

    for old, new in [("area", "zone"), ("zone", "region"), ("region", "area")]:
        orders.unseen("alter", orders.path, "rename-column", old, new)
    deltactl("iceberg", "sync", orders.path)
    assert [spec["spec-id"] for spec in orders.entry()["partition-specs"]] == [5]
    assert orders.ids("area = 'north'") == [1]

    # The name of the entry's partition field passes to another column.
    orders.unseen("alter", orders.path, "rename-column", "area", "region")
    deltactl("alter", name, "add-column", "area INT")
    assert orders.ids("region = 'north' AND area IS NULL") == [1]

    # Only without the compatibility can a table lose its partitions.
    properties = [setting.split("=")[0] for setting in SHARED[1::2]]
    for change in [["unset-property", *properties], ["drop-partitioning"], ["drop-column", "region"]]:
        done = deltactl.attempt("alter", orders.path, *change)
        assert done.returncode == 0
        assert "not shared with Iceberg readers" in done.stderr
    deltactl("alter", orders.path, "set-property", *SHARED[1::2])
    assert orders.ids() == [1, 2]


def test_racing_writers_never_take_readers_back(orders):
    def write(writer):
        for key in range(10 * writer, 10 * writer + 5):
            table = orders.name if writer % 2 else orders.path
            done = orders.deltactl("append", table, "-", "--format", "json", stdin=f"id\n{key}\n")
            assert int(orders.entry()["properties"]["delta-version"]) >= json.loads(done)["version"]

    seen = []
    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, writer) for writer in range(1, 5)]
        while not all(writer.done() for writer in writers):
            ids = orders.ids()
            assert set(seen) <= set(ids)
            seen = ids
        for writer in writers:
            writer.result()
    assert orders.ids() == [1, *(10 * writer + n for writer in range(1, 5) for n in range(5))]


def test_an_erasure_leaves_no_value_in_what_the_catalog_wrote(orders):
    orders.deltactl("alter", orders.name, "partition-by", "region")
    orders.append(orders.name, 2, "zebulon")
    erase = ["--where", "region = 'zebulon'", "--force", "--grace", "0s", "--format", "json"]
    report = json.loads(orders.deltactl("erase", orders.path, *erase))
    assert report["complete"]
    # Hadoop's local file system keeps a checksum beside each file that the server writes.
    assert [left["path"] for left in report["remnants"] or [] if not left["path"].endswith(".crc")] == []
    files = [file for file in orders.path.rglob("*") if file.is_file()]
    assert [file for file in files if b"zebulon" in bytes(file) + file.read_bytes()] == []
    assert "zebulon" not in json.dumps(orders.entry())
    assert orders.ids() == [1]


def test_an_iceberg_engine_that_writes_is_noticed(orders, pyiceberg):
    pyiceberg("add_column", orders.in_iceberg, "theirs")
    orders.append(orders.name, 2, "south")
    assert pyiceberg("rows", orders.in_iceberg)[1] == {"id": 2, "region": "south", "price": "1.50"}

    pyiceberg("append", orders.in_iceberg, [{"id": 99}])
    done = orders.deltactl.attempt("append", orders.name, "-", stdin="id\n3\n")
    assert done.returncode == 0
    assert "an Iceberg engine has written to it" in done.stderr
    assert orders.ids() == [1, 2, 99]
    assert orders.deltactl.attempt("catalog", "register", orders.name, orders.path).returncode == 1

    orders.deltactl("catalog", "unregister", orders.name)
    orders.deltactl("catalog", "register", orders.name, orders.path)
    assert orders.ids() == [1, 2, 3]


def test_native_tables_are_left_alone(orders, pyiceberg):
    folder = Path(pyiceberg("create", f"{orders.namespace}.native").removeprefix("file://"))
    pyiceberg("append", f"{orders.namespace}.native", [{"id": 5}])
    before, native = sorted(folder.rglob("*")), f"ice.{orders.namespace}.native"
    listing = orders.deltactl("catalog", "tables", f"ice.{orders.namespace}", "--format", "csv")
    assert [line.split(",")[0] for line in listing.splitlines()[1:]] == [orders.name]
    for command in [
        ["append", native, "-"],
        ["catalog", "drop", native, "--purge"],
        ["catalog", "unregister", native],
        ["catalog", "register", native, orders.path],
    ]:
        done = orders.deltactl.attempt(*command, stdin="id\n6\n")
        assert done.returncode == 1
        assert "an Iceberg table of its own" in done.stderr
    assert sorted(folder.rglob("*")) == before
    assert pyiceberg("rows", f"{orders.namespace}.native") == [{"id": 5}]


def test_names_come_and_go(orders, pyiceberg):
    deltactl = orders.deltactl
    pyiceberg("create_namespace", "Odd+Name")
    deltactl("catalog", "register", "ice.`odd+name`.`Web-Orders`", orders.path)
    assert "Odd+Name,web-orders" in deltactl("catalog", "tables", "ice", "--format", "csv")
    assert "no namespace nowhere" in deltactl.attempt("catalog", "tables", "ice.nowhere").stderr
    assert "deltactl create" in deltactl.attempt("append", f"{orders.name}2", "-", stdin="id\n1\n").stderr
    deltactl("catalog", "unregister", "ice.`ODD+NAME`.`web-orders`")
    assert orders.ids() == [1]
    deltactl("catalog", "drop", orders.name, "--purge")
    assert not orders.path.exists()


def test_an_entry_whose_file_is_gone_is_not_taken_for_missing(orders):
    for file in orders.path.glob("metadata/0*.metadata.json"):
        file.unlink()
    assert "the metadata file of" in orders.deltactl.attempt("scan", orders.name).stderr
