"""Fixtures: one Spark session for all tests."""

from collections.abc import Iterator

import pytest
from pyspark.sql import SparkSession
from servers import loopback_endpoint
from session import ENVIRONMENT, spark_session


@pytest.fixture(scope="session", autouse=True)
def endpoint() -> Iterator[str]:
    with loopback_endpoint(ENVIRONMENT) as url:
        yield url


@pytest.fixture(scope="session")
def spark(endpoint: str, tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    with spark_session(tmp_path_factory.mktemp("warehouse")) as session:
        yield session
