"""The delta-sharing client and PyIceberg read through the server."""

import json
import os
import subprocess
import sys
import urllib.request
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import ForbiddenError, NoSuchTableError, UnauthorizedError
from running import ISOLATED, deltactl, serving

sys.path.append(str(Path(__file__).parents[1] / "interop"))
import servers

ODD = ["a b", "a/b", "100%", "%2F", "x=y&z+1", "ü?#", None]
FEED = "'delta.enableChangeDataFeed' = 'true'"
VECTORS = "'delta.enableDeletionVectors' = 'true'"
TABLES = {
    "plain": FEED,
    "vectors": f"{FEED}, {VECTORS}",
    "mapped": f"{FEED}, 'delta.columnMapping.mode' = 'name'",
    "modern": f"{FEED}, {VECTORS}, 'delta.checkpointPolicy' = 'v2', 'delta.enableInCommitTimestamps' = 'true',"
    " 'delta.enableRowTracking' = 'true'",
    "ice": "'delta.enableIcebergCompatV2' = 'true', 'delta.universalFormat.enabledFormats' = 'iceberg'",
}
FIRST = [(i, ODD[i % len(ODD)]) for i in range(70)]
LATEST = [(100 if i == 2 else i, k) for i, k in FIRST if i != 1]
CHANGES = [
    *((i, k, "insert", 1) for i, k in FIRST),
    (1, ODD[1], "delete", 2),
    (2, ODD[2], "update_preimage", 3),
    (100, ODD[2], "update_postimage", 3),
]
READABLE = [("plain", False), *((name, True) for name in ("plain", "vectors", "mapped", "modern"))]


class RefusedError(Exception):
    pass


def make(location, properties, env=None):
    rows = ", ".join(f"({i}, {'NULL' if k is None else repr(k)})" for i, k in FIRST)
    statements = f"""
        CREATE TABLE '{location}' (id BIGINT, k STRING) PARTITIONED BY (k) TBLPROPERTIES ({properties});
        INSERT INTO '{location}' VALUES {rows};
        DELETE FROM '{location}' WHERE id = 1;
        UPDATE '{location}' SET id = 100 WHERE id = 2"""
    deltactl("sql", statements, env=env)


def same(rows, want, columns=("id", "k")):
    assert Counter(tuple(row[name] for name in columns) for row in rows) == Counter(want)


@pytest.fixture(scope="module")
def client():
    command = [Path(os.environ["DELTA_TOOLS"], "sharing/bin/python"), Path(__file__).with_name("sharing_client.py")]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=os.environ | ISOLATED) as process:

        def call(function, url, **options):
            print(json.dumps({"function": function, "url": url, "options": options}), file=process.stdin, flush=True)
            reply = json.loads(process.stdout.readline())
            if "error" in reply:
                raise RefusedError(reply["error"])
            return reply["result"]

        yield call


class Shared:
    def __init__(self, url, token, home):
        self.url, self.token, self.profile = url, token, home / "lake.share"
        self.profile.write_text(self.ask("/delta-sharing/profile"))

    def ask(self, path, body=None):
        request = urllib.request.Request(self.url + path, body, {"Authorization": f"Bearer {self.token}"})
        with urllib.request.urlopen(request) as reply:
            return reply.read().decode()

    def table(self, name):
        return f"{self.profile}#lake.eu:sales.{name}"

    def files(self, name, **query):
        path = f"/delta-sharing/shares/lake/schemas/eu:sales/tables/{name}/query"
        return [json.loads(line)["file"] for line in self.ask(path, json.dumps(query).encode()).splitlines()[2:]]

    def catalog(self, **properties):
        return RestCatalog("lake", **{"uri": f"{self.url}/iceberg", "token": self.token, **properties})


@contextmanager
def sharing(lake, home, *flags, env=None):
    token = deltactl("token", "create", home / "tokens", "reader", "--grant", "read:eu.*").strip()
    with serving(lake, "--tokens", home / "tokens", *flags, env=env) as server:
        yield Shared(server.url, token, home)


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    home = tmp_path_factory.mktemp("disk")
    for name, properties in TABLES.items():
        make(home / "lake/eu/sales" / name, properties)
    make(home / "lake/hr/pay", TABLES["ice"])
    deltactl("clone", home / "lake/eu/sales/vectors", home / "lake/eu/sales/clone")
    with sharing(home / "lake", home) as shared:
        yield shared


def test_the_client_lists_what_its_token_may_read(client, disk):
    names = ["clone", *sorted(TABLES)]
    assert client("list_all_tables", str(disk.profile)) == [f"lake.eu:sales.{name}" for name in names]
    with pytest.raises(RefusedError, match="403"):
        client("load_as_pandas", f"{disk.profile}#lake.hr.pay")


@pytest.mark.parametrize(("name", "as_delta"), [*READABLE, ("plain", None), ("vectors", None), ("ice", None)])
def test_versions(client, disk, name, as_delta):
    same(client("load_as_pandas", disk.table(name), use_delta_format=as_delta), LATEST)
    same(client("load_as_pandas", disk.table(name), use_delta_format=as_delta, version=1), FIRST)
    assert len(client("load_as_pandas", disk.table(name), use_delta_format=as_delta, limit=25)) == 25


def test_a_shallow_clone(client, disk):
    same(client("load_as_pandas", disk.table("clone")), LATEST)


def test_times(client, disk):
    committed = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=disk.files("plain", version=1)[0]["timestamp"])
    same(client("load_as_pandas", disk.table("plain"), timestamp=committed.isoformat()), FIRST)
    assert client("get_table_version", disk.table("plain"), starting_timestamp=committed.isoformat()) == 1
    assert client("get_table_version", disk.table("plain")) == 3


@pytest.mark.parametrize(("name", "as_delta"), READABLE)
@pytest.mark.parametrize("start", [0, 2])
def test_change_feed(client, disk, name, as_delta, start):
    rows = client("load_table_changes_as_pandas", disk.table(name), starting_version=start, use_delta_format=as_delta)
    same(rows, [change for change in CHANGES if change[3] >= start], ("id", "k", "_change_type", "_commit_version"))


@pytest.mark.parametrize(("name", "feature"), [("vectors", "deletionVectors"), ("mapped", "columnMapping")])
def test_the_parquet_format_is_refused_where_it_would_be_wrong(client, disk, name, feature):
    with pytest.raises(RefusedError, match=feature):
        client("load_as_pandas", disk.table(name), use_delta_format=False)
    with pytest.raises(RefusedError, match=feature):
        client("load_table_changes_as_pandas", disk.table(name), starting_version=0)


def test_pyiceberg(disk):
    catalog = disk.catalog()
    assert catalog.list_namespaces() == [("eu",)]
    assert catalog.list_namespaces("eu") == [("eu", "sales")]
    assert catalog.list_namespaces("eu.sales") == []
    assert catalog.list_tables("eu.sales") == [("eu", "sales", "ice")]
    assert [catalog.namespace_exists(name) for name in ("eu.sales", "hr")] == [True, False]
    assert [catalog.table_exists(f"eu.sales.{name}") for name in ("ice", "plain")] == [True, False]
    same(catalog.load_table("eu.sales.ice").scan().to_arrow().to_pylist(), LATEST)
    with pytest.raises(NoSuchTableError, match="no Iceberg view"):
        catalog.load_table("eu.sales.plain")
    with pytest.raises(ForbiddenError):
        catalog.load_table("hr.pay")
    with pytest.raises(NotImplementedError):
        catalog.drop_table("eu.sales.ice")
    with pytest.raises(UnauthorizedError):
        disk.catalog(token="wrong")


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    with servers.loopback_endpoint({}) as endpoint, servers.minio_server(endpoint, tmp_path_factory.mktemp("minio")):
        settings = servers.aws_settings(endpoint)
        for name in ("plain", "vectors", "ice"):
            make(f"s3://lake/root/eu/sales/{name}", TABLES[name], settings)
        yield settings


@pytest.mark.parametrize("flags", [[], ["--serve-files"]])
def test_minio(client, bucket, tmp_path, flags):
    endpoint = bucket["AWS_ENDPOINT_URL"]
    with sharing("s3://lake/root", tmp_path, *flags, env=bucket) as shared:
        assert all(file["url"].startswith((shared.url if flags else endpoint) + "/") for file in shared.files("plain"))
        for name, as_delta in READABLE[:3]:
            same(client("load_as_pandas", shared.table(name), use_delta_format=as_delta), LATEST)
            options = {"starting_version": 0, "use_delta_format": as_delta}
            rows = client("load_table_changes_as_pandas", shared.table(name), **options)
            same(rows, CHANGES, ("id", "k", "_change_type", "_commit_version"))
        own = {
            "s3.endpoint": endpoint,
            "s3.region": servers.REGION,
            "s3.access-key-id": servers.ACCESS_KEY,
            "s3.secret-access-key": servers.SECRET_KEY,
        }
        same(shared.catalog(**own).load_table("eu.sales.ice").scan().to_arrow().to_pylist(), LATEST)
