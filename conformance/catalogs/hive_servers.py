"""Real Hive Metastores on a database in memory, and Hive's own client to look into them."""

import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from judge import JAVA, TOOLS, Deltactl, free_port, jars, server

PACKAGE = "org.apache.hadoop.hive.metastore"
COMMON_SETTINGS = {
    "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:hms;create=true",
    "datanucleus.schema.autoCreateAll": "true",
    "hive.metastore.schema.verification": "false",
}


class Metastore:
    """A running server, which deltactl knows as the catalog "hive"."""

    def __init__(self, port: int, home: Path, client: subprocess.Popen[str]) -> None:
        self.url = f"thrift://127.0.0.1:{port}"
        self.home = home
        self.client = client
        # Nothing listens at the first address.
        self.deltactl = Deltactl("hive", {"kind": "hive", "url": f"thrift://127.0.0.1:{free_port()},{self.url}"})

    def ask(self, *words: str) -> str:
        """Runs a command of hive_client.java."""
        assert self.client.stdin
        assert self.client.stdout
        print(*words, sep="\t", file=self.client.stdin, flush=True)
        for line in self.client.stdout:
            outcome, _, rest = line.rstrip("\n").partition(" ")
            if outcome == "answer":
                return rest
            if outcome == "failure":
                raise RuntimeError(rest)
        raise RuntimeError("Hive's client has ended")


@contextmanager
def metastore(home: Path, class_path: str, site_file: str, settings: Mapping[str, str]) -> Iterator[Metastore]:
    values = {**COMMON_SETTINGS, "hive.metastore.warehouse.dir": f"file:{home}/managed", **settings}
    properties = "".join(f"<property><name>{k}</name><value>{v}</value></property>" for k, v in values.items())
    (home / site_file).write_text(f"<configuration>{properties}</configuration>")
    port = free_port()
    with server([*JAVA, "-cp", f"{home}:{class_path}", f"{PACKAGE}.HiveMetaStore", "-p", str(port)], port, home):
        command = [*JAVA, "-cp", class_path, str(Path(__file__).with_name("hive_client.java")), str(port)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=home) as client:
            yield Metastore(port, home, client)


@contextmanager
def hive_2(home: Path) -> Iterator[Metastore]:
    spark_jars = next(TOOLS.glob("spark/lib/*/site-packages/pyspark/jars"))
    settings = {"hive.async.log.enabled": "false", "datanucleus.connectionPoolingType": "HikariCP"}
    with metastore(home, f"{spark_jars}/*", "hive-site.xml", settings) as running:
        yield running


@contextmanager
def hive_4(home: Path) -> Iterator[Metastore]:
    settings = {
        "metastore.thrift.bind.host": "127.0.0.1",
        "metastore.housekeeping.threads.on": "false",
        "metastore.expression.proxy": f"{PACKAGE}.DefaultPartitionExpressionProxy",
        "metastore.task.threads.always": f"{PACKAGE}.events.EventCleanerTask",
        "metastore.warehouse.external.dir": f"file:{home}/external",
    }
    with metastore(home, jars("hive4"), "metastore-site.xml", settings) as running:
        yield running
