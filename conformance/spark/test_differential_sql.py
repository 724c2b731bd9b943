"""A few hundred cases of `make differential-sql`."""

from collections.abc import Iterator
from contextlib import closing

import pytest
from differential_sql import VERSION, Spark
from pyspark.sql import SparkSession
from sqljudge import campaign
from sqljudge.answers import Answer
from sqljudge.oracle import Oracle
from sqljudge.ours import Ours, our_engine
from sqljudge.report import report_of

CASES = 300


@pytest.fixture(scope="module")
def oracle(spark: SparkSession, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Oracle]:
    with closing(Oracle(lambda: Spark(spark).ask, VERSION, tmp_path_factory.mktemp("sql") / "answers")) as opened:
        yield opened


@pytest.fixture(scope="module")
def ours() -> Iterator[Ours]:
    with our_engine() as engine:
        yield engine


def test_seeded_cases_agree_with_spark(ours: Ours, oracle: Oracle) -> None:
    tally = campaign.run(ours.ask, oracle, CASES)
    assert not tally.differences, report_of(tally)
    assert tally.outcomes["expression", "rows"] + tally.outcomes["query", "rows"] > 0.7 * CASES


def test_planted_faults_are_found(ours: Ours, oracle: Oracle) -> None:
    def faulty(sql: str, memory_bytes: int) -> Answer:
        return ours.ask(sql.replace("SELECT DISTINCT", "SELECT") if memory_bytes else sql.replace(" DESC", ""), 0)

    symptoms = {difference.symptom for difference in campaign.run(faulty, oracle, CASES).differences}
    assert {"order differs", "with little memory, row counts differ"} <= symptoms
