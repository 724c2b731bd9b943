"""The Google and Azure stores, on fake-gcs-server and Azurite, and the ways to reach S3 and DynamoDB."""

import base64
import hashlib
import hmac
import json
import os
import subprocess
import time
import urllib.parse
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from harness import Table, tool
from loopback_proxy import sign_again
from servers import ACCESS_KEY, BUCKET, REGION, START_SECONDS, free_port, minio_server

ACCOUNT = "acct"
KEY = "dGVzdGtleQ=="
WRITERS = 4
APPENDS = 10


@pytest.fixture(autouse=True)
def no_user_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AZURE_", "GOOGLE_", "STORAGE_EMULATOR_"))]:
        monkeypatch.delenv(name)


@contextmanager
def serve(command, home, make_bucket, settings=None):
    """Runs an emulator, which is ready once it has answered the request for a bucket."""
    with (home / "log").open("wb") as log:
        server = subprocess.Popen(command, cwd=home, env=os.environ | (settings or {}), stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                urllib.request.urlopen(make_bucket, timeout=START_SECONDS).close()
                break
            except OSError as error:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start:\n{(home / 'log').read_text()}") from error
                time.sleep(0.1)
        yield
    finally:
        server.kill()
        server.wait()


@pytest.fixture(scope="module")
def gcs(tmp_path_factory):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    flags = f"-scheme http -host 127.0.0.1 -port {port} -external-url {url} -backend memory -log-level error"
    make_bucket = urllib.request.Request(f"{url}/storage/v1/b", data=f'{{"name": "{BUCKET}"}}'.encode())
    with serve([tool("FAKE_GCS_SERVER"), *flags.split()], tmp_path_factory.mktemp("gcs"), make_bucket):
        yield url


def account_sas():
    fields = {"sp": "rwdlc", "ss": "b", "srt": "co", "st": "", "se": "2999-01-01T00:00:00Z", "sip": "", "spr": ""}
    fields["sv"] = "2019-12-12"
    signed = "\n".join([ACCOUNT, *fields.values(), ""])
    fields["sig"] = base64.b64encode(hmac.digest(base64.b64decode(KEY), signed.encode(), "sha256")).decode()
    return urllib.parse.urlencode({name: value for name, value in fields.items() if value})


@pytest.fixture(scope="module")
def azure(tmp_path_factory):
    port = free_port()
    url = f"http://127.0.0.1:{port}/{ACCOUNT}"
    flags = f"--blobHost 127.0.0.1 --blobPort {port} --inMemoryPersistence --disableTelemetry --skipApiVersionCheck"
    command = [tool("AZURITE"), *flags.split(), "--silent"]
    make_bucket = urllib.request.Request(f"{url}/{BUCKET}?restype=container&{account_sas()}", method="PUT")
    with serve(command, tmp_path_factory.mktemp("azure"), make_bucket, {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}):
        yield url


@pytest.mark.parametrize("cloud", ["gcs", "azure"])
def test_store_keeps_the_contract(cloud, request, monkeypatch):
    monkeypatch.setenv(f"DELTA_TEST_{cloud.upper()}_ENDPOINT", request.getfixturevalue(cloud))
    command = ["go", "test", "-count=1", "-v", "-run", "^TestEmulator$", f"./logstore/{cloud}"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    assert "--- PASS: TestEmulator " in done.stdout, done.stdout + done.stderr
    assert "SKIP" not in done.stdout


def race_and_read_back(table):
    def write(writer):
        ids = range(writer * APPENDS, (writer + 1) * APPENDS)
        return [table.json("append", "-", stdin=f"id\n{row}\n".encode())["version"] for row in ids]

    with ThreadPoolExecutor(WRITERS) as pool:
        versions = [version for versions in pool.map(write, range(WRITERS)) for version in versions]

    each_once = list(range(WRITERS * APPENDS))
    assert sorted(versions) == each_once
    assert sorted(table.scan()["id"].to_pylist()) == each_once
    table.run("checkpoint")
    table.run("overwrite", "-", stdin=b"id\n-1\n")
    assert table.scan()["id"].to_pylist() == [-1]
    assert sorted(table.scan("--version", each_once[-1])["id"].to_pylist()) == each_once
    export_and_load(table)


def export_and_load(table):
    folder, copy = f"{table.url}-files", Table(f"{table.url}-copy", None)
    for name in ["a.csv", "deep/b.parquet", "c.xlsx"]:
        table.run("scan", "--output", f"{folder}/{name}")
        assert copy.json("append", folder, "--new-files-only")["numRows"] == 1
    assert copy.json("append", f"{folder}/*/*.parquet", table.url, f"{table.url}@v1")["numRows"] == 4
    assert b"is a Delta table" in copy.attempt("append", f"{table.url}/*.parquet").stderr


def test_racing_appends_on_gcs(gcs, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", gcs.removeprefix("http://"))
    race_and_read_back(Table(f"gs://{BUCKET}/{uuid.uuid4().hex}", None))


@pytest.mark.parametrize("credential", ["sas", "connection_string"])
def test_racing_appends_on_azure(credential, azure, monkeypatch):
    if credential == "sas":
        root = f"abfss://{BUCKET}@{ACCOUNT}.dfs.core.windows.net"
        monkeypatch.setenv("AZURE_STORAGE_SERVICE_ENDPOINT", azure)
        monkeypatch.setenv("AZURE_STORAGE_SAS_TOKEN", account_sas())
    else:
        root = f"az://{BUCKET}"
        text = f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={azure}"
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", text)
    race_and_read_back(Table(f"{root}/{uuid.uuid4().hex}", None))


def put_on_s3(endpoint, target, body=b"", more=None):
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    headers = {
        "host": endpoint.removeprefix("http://"),
        "content-md5": base64.b64encode(hashlib.md5(body).digest()).decode(),
        "x-amz-content-sha256": hashlib.sha256(body).hexdigest(),
        "x-amz-date": stamp,
    } | (more or {})
    scope = f"{ACCESS_KEY}/{stamp[:8]}/{REGION}/s3/aws4_request"
    headers["authorization"] = f"Credential={scope}, SignedHeaders={';'.join(sorted(headers))}"
    headers["authorization"] = sign_again("PUT", target, headers)
    urllib.request.urlopen(urllib.request.Request(endpoint + target, body, headers, method="PUT")).close()


def test_a_bucket_in_another_region_is_found(tmp_path):
    url = f"http://127.0.0.1:{free_port()}"
    with minio_server(url, tmp_path, only_region="eu-west-1") as files:
        table = Table(f"s3://{BUCKET}/t", files, settings={"AWS_ENDPOINT_URL": url})
        table.run("append", "-", stdin=b"id\n1\n")
        assert table.scan()["id"].to_pylist() == [1]


def test_a_bucket_with_object_lock_takes_commits(endpoint, minio):
    put_on_s3(endpoint, "/locked", more={"x-amz-bucket-object-lock-enabled": "true"})
    rule = "<Rule><DefaultRetention><Mode>GOVERNANCE</Mode><Days>1</Days></DefaultRetention></Rule>"
    lock = f"<ObjectLockConfiguration><ObjectLockEnabled>Enabled</ObjectLockEnabled>{rule}</ObjectLockConfiguration>"
    put_on_s3(endpoint, "/locked?object-lock=", lock.encode())
    table = Table("s3://locked/t", minio)
    table.run("append", "-", stdin=b"id\n1\n")
    assert table.scan()["id"].to_pylist() == [1]


def test_a_public_bucket_is_read_without_credentials(endpoint, minio):
    put_on_s3(endpoint, "/public")
    statement = {"Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject", "s3:ListBucket"]}
    statement["Resource"] = ["arn:aws:s3:::public", "arn:aws:s3:::public/*"]
    put_on_s3(endpoint, "/public?policy=", json.dumps({"Version": "2012-10-17", "Statement": [statement]}).encode())
    table = Table("s3://public/t", minio)
    table.run("append", "-", stdin=b"id\n1\n")

    stranger = replace(table, settings={"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""})
    assert b"--anonymous" in stranger.attempt("scan").stderr
    assert stranger.scan("--anonymous")["id"].to_pylist() == [1]


def test_a_second_dynamodb_table_is_neither_advised_nor_used(minio, dynamodb):
    table = Table(f"s3://{BUCKET}/{uuid.uuid4().hex}", minio, settings=dynamodb)
    table.run("append", "-", stdin=b"id\n1\n")
    missing = table.attempt("append", "-", "--dynamodb-table", "second", stdin=b"id\n2\n").stderr.decode()
    assert '"delta_log" in us-east-1' in missing
    assert "create-table" not in missing

    subprocess.run([tool("DELTACTL"), "dynamodb", "create-table", "second"], env=os.environ | dynamodb, check=True)
    wrong = table.attempt("append", "-", "--dynamodb-table", "second", stdin=b"id\n2\n")
    assert wrong.returncode == 1
    assert b"does not decide the commits" in wrong.stderr
    assert table.json("append", "-", stdin=b"id\n3\n")["version"] == 1
