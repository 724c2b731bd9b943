"""MinIO behind a proxy that makes each request slower."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import tool
from servers import aws_settings, free_port, minio_server


@contextmanager
def slow_s3(latency_ms: int) -> Iterator[tuple[str, str]]:
    """Yields the direct and the slow endpoint. Programs started meanwhile get the slow one."""
    direct = f"http://127.0.0.1:{free_port()}"
    for name in [name for name in os.environ if name.startswith(("AWS_", "MINIO_", "DELTA_DYNAMO_"))]:
        del os.environ[name]
    os.environ.update(aws_settings(direct))
    command = [tool("BENCH"), "proxy", "-to", direct.removeprefix("http://"), "-latency", f"{latency_ms}ms"]
    with (
        tempfile.TemporaryDirectory() as home,
        minio_server(direct, Path(home)),
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy,
    ):
        try:
            assert proxy.stdout is not None
            slow = "http://" + proxy.stdout.readline().strip()
            os.environ.update(aws_settings(slow))
            yield direct, slow
        finally:
            proxy.kill()
