"""Fixtures: a MinIO server on the loopback interface, and a fresh table on each kind of store."""

import os
import socket
import subprocess
import time
import urllib.request
import uuid
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import Table, tool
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


def wait_until_ready(server: subprocess.Popen[bytes], endpoint: str, log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            urllib.request.urlopen(f"{endpoint}/minio/health/cluster", timeout=1).close()
            return
        except OSError:
            time.sleep(0.1)
    raise RuntimeError(f"MinIO did not start:\n{log.read_text()}")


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
    with (home / "log").open("wb") as log:
        server = subprocess.Popen(command, cwd=home, env=os.environ | settings, stdout=log, stderr=log)
    try:
        wait_until_ready(server, endpoint, home / "log")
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
    finally:
        server.kill()
        server.wait()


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
