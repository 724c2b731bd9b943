"""Fixtures: MinIO and dynalite on the loopback interface, and a fresh table on each kind of store."""

import os
import socket
import subprocess
import time
import urllib.request
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import Table, tool
from loopback_proxy import proxy
from pyarrow import fs

BUCKET = "lake"
REGION = "us-east-1"
ACCESS_KEY = "testkey"
SECRET_KEY = "testsecret"
START_SECONDS = 60


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def serving(command: list[str], home: Path, health_url: str, settings: dict[str, str]) -> Iterator[None]:
    """Runs a server, from when it answers at health_url."""
    with (home / "log").open("wb") as log:
        server = subprocess.Popen(command, cwd=home, env=os.environ | settings, stdout=log, stderr=log)
    try:
        wait_until_ready(server, health_url, home / "log")
        yield
    finally:
        server.kill()
        server.wait()


def wait_until_ready(server: subprocess.Popen[bytes], health_url: str, log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            urllib.request.urlopen(health_url, timeout=1).close()
            return
        except OSError:
            time.sleep(0.1)
    raise RuntimeError(f"nothing answered at {health_url}:\n{log.read_text()}")


@pytest.fixture(scope="session", autouse=True)
def endpoint() -> Iterator[str]:
    """Points every client at one loopback port, and shuts out the user's own cloud settings."""
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "MINIO_", "DELTA_DYNAMO_"))]:
            patch.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": url,
            "AWS_REGION": REGION,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
        }.items():
            patch.setenv(name, value)
        for name in ("NO_PROXY", "no_proxy"):
            patch.setenv(name, "127.0.0.1", prepend=",")
        yield url


@pytest.fixture(scope="session")
def minio(endpoint: str, tmp_path_factory: pytest.TempPathFactory) -> Iterator[fs.S3FileSystem]:
    home = tmp_path_factory.mktemp("minio")
    address = endpoint.removeprefix("http://")
    settings = {
        "MINIO_UPDATE": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_ROOT_USER": ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
    }
    command = [tool("MINIO"), "server", "--quiet", "--address", address, "--certs-dir", "certs", str(home / "data")]
    with serving(command, home, f"{endpoint}/minio/health/cluster", settings):
        files = fs.S3FileSystem(
            access_key=ACCESS_KEY,
            secret_key=SECRET_KEY,
            region=REGION,
            scheme="http",
            endpoint_override=address,
            allow_bucket_creation=True,
        )
        files.create_dir(BUCKET)
        yield files


@pytest.fixture(scope="session")
def dynamodb(endpoint: str, tmp_path_factory: pytest.TempPathFactory) -> Iterator[dict[str, str]]:
    """The settings with which deltactl commits through a DynamoDB table on dynalite."""
    port = str(free_port())
    url = f"http://127.0.0.1:{port}"
    command = [tool("DYNALITE"), "--host", "127.0.0.1", "--port", port, "--createTableMs", "100"]
    # Dynalite exits if a request breaks off, as that of a killed writer may.
    with serving(command, tmp_path_factory.mktemp("dynalite"), url, {}), proxy(url) as front:
        settings = {"AWS_ENDPOINT_URL_DYNAMODB": front, "DELTA_DYNAMO_TABLE_NAME": "delta_log"}
        create = [tool("DELTACTL"), "dynamodb", "create-table", "delta_log"]
        subprocess.run(create, env=os.environ | settings, check=True, timeout=START_SECONDS)
        yield settings


@pytest.fixture(params=["disk", "s3"])
def table(request: pytest.FixtureRequest, tmp_path: Path, endpoint: str) -> Table:
    """A location that holds no table yet."""
    if request.param == "disk":
        path = str(tmp_path / "table")
        return Table(path, fs.SubTreeFileSystem(path, fs.LocalFileSystem()))
    path = f"{BUCKET}/{uuid.uuid4().hex}"
    options = {
        "aws_endpoint_url": endpoint,
        "aws_region": REGION,
        "aws_access_key_id": ACCESS_KEY,
        "aws_secret_access_key": SECRET_KEY,
        "aws_allow_http": "true",
        "aws_conditional_put": "etag",
    }
    return Table(f"s3://{path}", fs.SubTreeFileSystem(path, request.getfixturevalue("minio")), options)
