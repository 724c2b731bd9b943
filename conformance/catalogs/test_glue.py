"""deltactl on moto's Glue, with boto3 making and checking entries."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from judge import DUMMY_AWS, TOOLS, Deltactl, free_port, server

MOTO = TOOLS / "moto" / "bin"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("glue")


@pytest.fixture(scope="module")
def endpoint(home):
    port = free_port()
    with server([str(MOTO / "moto_server"), "-H", "127.0.0.1", "-p", str(port)], port, home):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def boto(endpoint, home):
    command = [MOTO / "python", Path(__file__).with_name("glue_client.py"), endpoint]
    env = {**os.environ, **DUMMY_AWS, "AWS_DEFAULT_REGION": "eu-west-1", "AWS_REGION": "eu-west-1"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env) as client:

        def call(method, **arguments):
            print(json.dumps([method, arguments]), file=client.stdin, flush=True)
            return json.loads(client.stdout.readline())

        call("create_database", DatabaseInput={"Name": "sales", "LocationUri": f"file:{home}/sales"})
        call("create_database", DatabaseInput={"Name": "bare"})
        yield call


@pytest.fixture
def deltactl(endpoint, home, boto):
    return Deltactl("aws", {"kind": "glue", "url": endpoint, "region": "eu-west-1", "warehouse": str(home)})


def entry(boto, name, database="sales"):
    return boto("get_table", DatabaseName=database, Name=name)["Table"]


def test_a_new_entry_is_as_athena_expects_and_follows_the_schema(deltactl, boto, home):
    columns = "Id BIGINT COMMENT 'key', day DATE, s MAP<STRING, STRUCT<a: DECIMAL(9,2)>>"
    deltactl("create", "aws.Sales.Orders", "--schema", columns, "--partition-by", "day")
    deltactl("sql", "INSERT INTO aws.sales.orders VALUES (1, DATE '2024-01-02', NULL)")
    made = entry(boto, "orders")
    storage, location = made["StorageDescriptor"], f"file://{home}/sales/orders"
    assert made["TableType"] == "EXTERNAL_TABLE"
    assert made["Parameters"]["table_type"] == made["Parameters"]["spark.sql.sources.provider"] == "delta"
    assert storage["Location"] == storage["SerdeInfo"]["Parameters"]["path"] == location
    assert made["PartitionKeys"] == [{"Name": "day", "Type": "date"}]
    assert storage["Columns"] == [
        {"Name": "id", "Type": "bigint", "Comment": "key"},
        {"Name": "s", "Type": "map<string,struct<a:decimal(9,2)>>"},
    ]

    deltactl("alter", "aws.sales.orders", "add-column", "note STRING")
    deltactl("sql", "INSERT INTO aws.sales.orders VALUES (2, DATE '2024-01-02', NULL, 'x')")
    changed = entry(boto, "orders")
    assert changed["StorageDescriptor"]["Columns"] == [*storage["Columns"], {"Name": "note", "Type": "string"}]
    assert int(changed["VersionId"]) == int(made["VersionId"]) + 1
    assert deltactl("scan", "aws.sales.orders", "--count").strip() == "2"


def test_an_entry_in_sparks_form_is_used_and_keeps_its_own(deltactl, boto, home):
    folder = home / "by spark%20"
    deltactl("create", folder, "--schema", "id INT")
    storage = {
        "Columns": [{"Name": "col", "Type": "array<string>"}],
        "Location": f"file:{home}/sales/theirs-__PLACEHOLDER__",
        "SerdeInfo": {"Parameters": {"path": f"file:{folder}"}},
    }
    parameters = {"spark.sql.sources.provider": "DELTA", "team": "billing"}
    table = {"Name": "theirs", "Owner": "ann", "Parameters": parameters, "StorageDescriptor": storage}
    boto("create_table", DatabaseName="sales", TableInput=table)
    deltactl("sql", "INSERT INTO aws.sales.theirs VALUES (1)")
    changed = entry(boto, "theirs")
    assert changed["StorageDescriptor"] == {**storage, "Columns": [{"Name": "id", "Type": "int"}]}
    assert (changed["Owner"], changed["Parameters"]) == ("ann", {**parameters, "delta.lastUpdateVersion": "1"})
    assert deltactl("scan", folder, "--count").strip() == "1"


def test_names_are_listed_refused_and_taken_away(deltactl, boto, home):
    boto("create_table", DatabaseName="bare", TableInput={"Name": "ice", "Parameters": {"table_type": "ICEBERG"}})
    deltactl("sql", "CREATE TABLE aws.bare.kept AS SELECT 7 AS id")
    listed = deltactl("catalog", "tables", "aws")
    assert "kept" in listed
    assert "ice" not in listed
    assert "in the format iceberg" in deltactl.attempt("scan", "aws.bare.ice").stderr
    assert "has no table bare.none in eu-west-1" in deltactl.attempt("scan", "aws.bare.none").stderr
    assert "has no database nowhere" in deltactl.attempt("catalog", "tables", "aws.nowhere").stderr

    deltactl("catalog", "unregister", "aws.bare.kept")
    assert [table["Name"] for table in boto("get_tables", DatabaseName="bare")["TableList"]] == ["ice"]
    assert deltactl("scan", home / "bare.db/kept", "--count").strip() == "1"
