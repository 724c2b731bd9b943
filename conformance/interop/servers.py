"""Servers on the loopback interface, and the dummy settings that reach them."""

import os
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from harness import tool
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


def aws_settings(url: str) -> dict[str, str]:
    return {
        "AWS_ENDPOINT_URL": url,
        "AWS_REGION": REGION,
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def delta_rs_options(endpoint: str) -> dict[str, str]:
    return {
        "aws_endpoint_url": endpoint,
        "aws_region": REGION,
        "aws_access_key_id": ACCESS_KEY,
        "aws_secret_access_key": SECRET_KEY,
        "aws_allow_http": "true",
        "aws_conditional_put": "etag",
    }


@contextmanager
def minio_server(endpoint: str, home: Path, only_region: str = "") -> Iterator[fs.S3FileSystem]:
    address = endpoint.removeprefix("http://")
    settings = {
        "MINIO_UPDATE": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_ROOT_USER": ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
        "MINIO_SITE_REGION": only_region,
    }
    command = [tool("MINIO"), "server", "--quiet", "--address", address, "--certs-dir", "certs", str(home / "data")]
    with serving(command, home, f"{endpoint}/minio/health/cluster", settings):
        files = fs.S3FileSystem(
            access_key=ACCESS_KEY,
            secret_key=SECRET_KEY,
            region=only_region or REGION,
            scheme="http",
            endpoint_override=address,
            allow_bucket_creation=True,
        )
        files.create_dir(BUCKET)
        yield files


@contextmanager
def loopback_endpoint(more: dict[str, str]) -> Iterator[str]:
    """Points every client at one loopback port, and shuts out the user's own cloud settings."""
    url = f"http://127.0.0.1:{free_port()}"
    kept = {name: os.environ[name] for name in os.environ if not name.startswith(("AWS_", "MINIO_", "DELTA_DYNAMO_"))}
    direct = {name: f"127.0.0.1,{kept.get(name, '')}".rstrip(",") for name in ("NO_PROXY", "no_proxy")}
    with mock.patch.dict(os.environ, kept | direct | aws_settings(url) | more, clear=True):
        yield url
