"""What the tests against real catalogs share: their servers, and deltactl with a catalog set."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

TOOLS = Path(os.environ["DELTA_TOOLS"])
JAVA = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
DUMMY_AWS = {
    "AWS_ACCESS_KEY_ID": "testkey",
    "AWS_SECRET_ACCESS_KEY": "testsecret",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
}


def jars(project: str) -> str:
    """The class path of a Maven project in .ci/catalogs."""
    return str(TOOLS / "catalogs" / project / "lib" / "*")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def server(command: Sequence[str], port: int, home: Path, env: Mapping[str, str] | None = None) -> Iterator[None]:
    """Runs a server in a folder, which gets its output, until it is no longer needed."""
    addresses = subprocess.run(["ip", "-oneline", "address"], capture_output=True, text=True, check=True).stdout
    if any(line.split()[1] != "lo" for line in addresses.splitlines()):
        raise RuntimeError("these servers listen on every interface: run the tests inside .ci/loopback-only")
    log = home / f"server-{port}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=home, env={**os.environ, **DUMMY_AWS, **(env or {})}, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 300
        while not is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the server did not start:\n{log.read_text()[-4000:]}")
            time.sleep(0.2)
        yield
    finally:
        process.kill()
        process.wait()


class Deltactl:
    """Runs deltactl with one catalog, which has a name and settings."""

    def __init__(self, name: str, settings: Mapping[str, str], env: Mapping[str, str] | None = None) -> None:
        variables = {f"DELTACTL_CATALOG_{name}_{key}".upper(): value for key, value in settings.items()}
        self.env = {**os.environ, **DUMMY_AWS, "DELTACTL_CONFIG": os.devnull, **variables, **(env or {})}

    def attempt(self, *args: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = [os.environ["DELTACTL"], *map(str, args)]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, env=self.env, check=False)

    def __call__(self, *args: str | Path, stdin: str = "") -> str:
        """Returns the output of a command that must succeed without a warning."""
        done = self.attempt(*args, stdin=stdin)
        if done.returncode != 0 or "warning" in done.stderr:
            raise AssertionError(f"{args} ended with {done.returncode}: {done.stderr}")
        return done.stdout
