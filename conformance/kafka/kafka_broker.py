"""One real Kafka broker on loopback, and the commands that use it."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from judge import DUMMY_AWS, JAVA, free_port, jars, server

COLUMNS = "id BIGINT, user STRING, page STRING, amount DOUBLE, at TIMESTAMP"
ENV = {**os.environ, **DUMMY_AWS, "DELTACTL_CONFIG": os.devnull}


@dataclass
class Topic:
    broker: str
    name: str

    def command(self, verb: str, number: int) -> list[str]:
        return [os.environ["KAFKA_TOPIC"], self.broker, self.name, verb, str(number)]

    def do(self, verb: str, number: int = 0) -> None:
        subprocess.run(self.command(verb, number), check=True)

    def ingest(self, table: Path, *flags: str) -> list[str]:
        url = f"kafka://{self.broker}/{self.name}"
        return [os.environ["DELTACTL"], "ingest", str(table), url, "--schema", COLUMNS, *flags]

    def drain(self, table: Path, *flags: str) -> subprocess.CompletedProcess[str]:
        command = self.ingest(table, "--stop-at-end", *flags)
        return subprocess.run(command, env=ENV, capture_output=True, text=True, check=False, timeout=300)


@contextmanager
def running_broker(home: Path) -> Iterator[str]:
    port, controller = free_port(), free_port()
    settings = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@127.0.0.1:{controller}",
        "controller.listener.names": "CONTROLLER",
        "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}",
        "advertised.listeners": f"PLAINTEXT://127.0.0.1:{port}",
        "log.dirs": home / "logs",
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": 1,
        "transaction.state.log.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 1000,
    }
    properties = home / "server.properties"
    properties.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    java = [*JAVA, "-Xmx768m", "-cp", jars("kafka")]
    prepare = [*java, "kafka.tools.StorageTool", "format", "-t", "ZGVsdGEtZ28tdGVzdHMtMQ", "-c", str(properties)]
    subprocess.run(prepare, check=True, capture_output=True)
    with server([*java, "kafka.Kafka", str(properties)], port, home):
        yield f"127.0.0.1:{port}"
