"""Unity Catalog's own server, and Delta Kernel for Java as a client of it."""

import json
import os
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judge import DUMMY_AWS, JAVA, TOOLS, free_port, jars, server

VENDED_KEY = "vendedkey"
VENDED_TOKEN = "vendedtoken"


@dataclass
class Unity:
    url: str
    root: Path

    def call(self, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/api/2.1/unity-catalog{path}", data, headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
            return json.load(reply)

    def entry(self, table: str) -> Any:
        return self.call(f"/tables/main.sales.{table}")

    def wait_until_it_answers(self) -> None:
        """Its port opens before the server behind it does."""
        deadline = time.monotonic() + 120
        while True:
            try:
                self.call("/catalogs")
                return
            except (urllib.error.URLError, ConnectionError):
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.5)


@contextmanager
def unity_server(home: Path) -> Iterator[Unity]:
    """Has the catalog main and its schema sales. It vends fixed credentials for s3://lake, and none for others."""
    root, port = home / "tables", free_port()
    root.mkdir()
    settings = {
        "server.env": "test",
        "server.authorization": "disable",
        "server.external-local-roots": root,
        "s3.bucketPath.0": "s3://lake",
        "s3.region.0": "us-east-1",
        "s3.accessKey.0": VENDED_KEY,
        "s3.secretKey.0": "vendedsecret",
        "s3.sessionToken.0": VENDED_TOKEN,
    }
    (home / "etc/conf").mkdir(parents=True)
    (home / "etc/conf/server.properties").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    command = [*JAVA, "-cp", jars("unity"), "io.unitycatalog.server.UnityCatalogServer", "--port", str(port)]
    with server(command, port, home):
        unity = Unity(f"http://127.0.0.1:{port}", root)
        unity.wait_until_it_answers()
        unity.call("/catalogs", {"name": "main", "storage_root": (root / "managed").as_uri()})
        unity.call("/schemas", {"name": "sales", "catalog_name": "main"})
        yield unity


@dataclass
class Kernel:
    process: subprocess.Popen[str]
    log: Path

    def __call__(self, command: str) -> Any:
        """Takes a command of unity_kernel.java."""
        assert self.process.stdin
        assert self.process.stdout
        print(command, file=self.process.stdin, flush=True)
        answer = next((line[2:] for line in self.process.stdout if line.startswith("= ")), "failed: it has ended")
        if answer.startswith("failed"):
            raise AssertionError(f"Kernel's {command} {answer}\n{self.log.read_text()[-4000:]}")
        return json.loads(answer)


@contextmanager
def kernel_client(unity: Unity, home: Path) -> Iterator[Kernel]:
    (sparks,) = (TOOLS / "spark").glob("lib/*/site-packages/pyspark/jars")
    path = os.pathsep.join([jars("unity-kernel"), str(TOOLS / "spark/jars/*"), str(sparks / "*")])
    command = [*JAVA, "-cp", path, str(Path(__file__).with_name("unity_kernel.java")), unity.url]
    log, pipe = home / "kernel.log", subprocess.PIPE
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command, cwd=home, env=os.environ | DUMMY_AWS, stdin=pipe, stdout=pipe, stderr=errors, text=True
        ) as process,
    ):
        try:
            yield Kernel(process, log)
        finally:
            process.kill()
