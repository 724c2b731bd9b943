"""Spark as the judge of our SQL. As a program, it compares the two on seeded cases."""

import argparse
import json
import os
import re
import shutil
import sys
import threading
from contextlib import ExitStack, closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from py4j.protocol import Py4JJavaError  # type: ignore[import-untyped]
from pyspark.errors import AnalysisException, PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession
from servers import loopback_endpoint
from session import ENVIRONMENT, SETTINGS, spark_session
from sqljudge import campaign
from sqljudge.answers import Answer, answer_of
from sqljudge.oracle import Ask, Oracle
from sqljudge.ours import our_engine
from sqljudge.report import report_of, write_in_full
from sqljudge.tables import EDGE_TABLE, TABLES, write_tables

SESSION_SETTINGS = {
    "spark.sql.ansi.enabled": "true",
    # Tables of one partition join without any exchange, unless one side is broadcast.
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.maxSinglePartitionBytes": str(2**62),
    "spark.sql.unionOutputPartitioning": "false",
    "spark.sql.constraintPropagation.enabled": "false",
}
# Delta's rules would only slow down the analysis of local relations.
PROCESS_SETTINGS = {
    "spark.sql.extensions": "",
    "spark.sql.catalog.spark_catalog": "builtin",
    "spark.sql.codegen.cache.maxEntries": "2000",
    "spark.buffer.pageSize": "256k",
    "spark.broadcast.compress": "false",
    "spark.shuffle.compress": "false",
}
VERSION = f"{version('pyspark')} {SESSION_SETTINGS}"
SPARKS_OWN_FAULT = re.compile(
    "INTERNAL_ERROR|PLAN_VALIDATION|NullPointer|ClassCast|MatchError|AssertionError|NoSuchElementException"
)


class Spark:
    """Goes round the DataFrame API, whose listeners and sockets cost more than a small query does."""

    def __init__(self, shared: SparkSession) -> None:
        PySparkLogger.getLogger("SQLQueryContextLogger").disabled = True  # it prints each error
        session = shared.newSession()
        for key, value in SESSION_SETTINGS.items():
            session.conf.set(key, value)
        for name, table in TABLES.items():
            rows = session.createDataFrame(table.live, table.schema)
            # A projection of a bare local relation is evaluated without a job.
            (rows if name == EDGE_TABLE else rows.coalesce(1)).createOrReplaceTempView(name)
        jvm: Any = session._jvm
        self.session = session._jsparkSession
        self.activate = jvm.org.apache.spark.sql.classic.SparkSession.setActiveSession
        self.sequence_of = jvm.scala.collection.immutable.ArraySeq.unsafeWrapArray
        converters = getattr(jvm.org.apache.spark.sql.execution.arrow, "ArrowConverters$")
        self.to_arrow = getattr(converters, "MODULE$").toBatchWithSchemaIterator
        self.context: Any = session.sparkContext._jsc
        self.thread = threading.local()

    def prepare_thread(self) -> None:
        """Without these properties, a task would compile code for each operator."""
        if not hasattr(self.thread, "is_prepared"):
            self.activate(self.session)
            for key in "spark.sql.codegen.factoryMode", "spark.sql.session.timeZone":
                self.context.setLocalProperty(key, SETTINGS[key])
            self.thread.is_prepared = True

    def ask(self, sql: str) -> Answer:
        self.prepare_thread()
        frame = None
        try:
            frame = self.session.sql(sql)
            rows = frame.queryExecution().executedPlan().executeCollect()
        except (PySparkException, Py4JJavaError) as error:
            message = message_of(error)
            if "OutOfMemoryError" in message or "SparkContext" in message:
                raise
            refused = frame is None or isinstance(error, AnalysisException) or bool(SPARKS_OWN_FAULT.search(message))
            return Answer(error=message, refused=refused)
        schema, streams = frame.schema(), []
        batches = self.to_arrow(self.sequence_of(rows).iterator(), schema, 0, 0, "UTC", False, False)
        while batches.hasNext():
            streams.append(bytes(batches.next()))
        batches.close()
        return answer_of([column["type"] for column in json.loads(schema.json())["fields"]], streams)


def message_of(error: Any) -> str:
    text: str = error.java_exception.toString() if isinstance(error, Py4JJavaError) else error._desc or repr(error)
    return text.partition("\n")[0][:500]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Compare our SQL with Spark's on seeded cases.")
    parser.add_argument("--cases", type=int, required=True)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--memory", type=int, default=campaign.TINY_MEMORY, help="bytes, for each case's second run")
    parser.add_argument("--cache", type=Path, required=True, help="the file that keeps Spark's answers")
    parser.add_argument("--out", type=Path, default=Path("bin/differential-sql"), help="where findings are written")
    return parser.parse_args()


def main(args: argparse.Namespace) -> int:
    def progress(tally: campaign.Tally) -> None:
        print(f"{tally.counted} cases, {len(tally.differences)} differences", file=sys.stderr)

    with loopback_endpoint(ENVIRONMENT), our_engine() as ours, ExitStack() as stack:

        def start() -> Ask:
            warehouse = Path(stack.enter_context(TemporaryDirectory()))
            return Spark(stack.enter_context(spark_session(warehouse, PROCESS_SETTINGS))).ask

        oracle = stack.enter_context(closing(Oracle(start, VERSION, args.cache)))
        tally = campaign.run(ours.ask, oracle, args.cases, args.first_seed, args.memory, progress)
    write_in_full(tally, args.out)
    print(report_of(tally))
    for kind, count in oracle.asked.items():
        print(f"Spark was asked {count} {kind} cases, at {1000 * oracle.seconds[kind] / count:.1f} ms each.")
    print(f"Both answers in full, and the tables: {args.out}")
    keep_tables(args.out / "tables")
    return 1 if tally.differences else 0


def keep_tables(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    write_tables(os.environ["DELTACTL"], folder)


if __name__ == "__main__":
    sys.exit(main(arguments()))
