"""MinIO behind a proxy that makes each request slower."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import tool
from pyarrow import fs
from servers import aws_settings, free_port, minio_server


@dataclass(frozen=True)
class SlowS3:
    direct: str
    slow: str
    files: fs.S3FileSystem
    proxy: subprocess.Popen[str]

    def traffic(self) -> tuple[int, int]:
        """The requests and reply bytes through the proxy since the last call."""
        assert self.proxy.stdin is not None
        assert self.proxy.stdout is not None
        print(file=self.proxy.stdin, flush=True)
        requests, reply_bytes = self.proxy.stdout.readline().split()
        return int(requests), int(reply_bytes)


@contextmanager
def slow_s3(latency_ms: int) -> Iterator[SlowS3]:
    """Programs started meanwhile get the slow one."""
    direct = f"http://127.0.0.1:{free_port()}"
    for name in [name for name in os.environ if name.startswith(("AWS_", "MINIO_", "DELTA_DYNAMO_"))]:
        del os.environ[name]
    os.environ.update(aws_settings(direct))
    command = [tool("BENCH"), "proxy", "-to", direct.removeprefix("http://"), "-latency", f"{latency_ms}ms"]
    with (
        tempfile.TemporaryDirectory() as home,
        minio_server(direct, Path(home)) as files,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as proxy,
    ):
        try:
            assert proxy.stdout is not None
            slow = "http://" + proxy.stdout.readline().strip()
            os.environ.update(aws_settings(slow))
            yield SlowS3(direct, slow, files, proxy)
        finally:
            proxy.kill()
