"""Measures how Spark moves the timestamps of legacy files, and prints internal/parquetio/legacy_zones.txt."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from pyspark.sql import SparkSession
from session import SETTINGS

DAY = 86_400
REFORM = -141_427 * DAY
YEAR_1900 = -25_567 * DAY


def changes(moved: Callable[[int], int], low: int, high: int) -> Iterator[int]:
    """Yields each second after low, up to high, that is moved by another amount than the one before it."""
    while (amount := moved(low)) != moved(high):
        same, other = low, high
        while other - same > 1:
            middle = (same + other) // 2
            same, other = (middle, other) if moved(middle) == amount else (same, middle)
        yield other
        low = other


def measure(rebase: Callable[[str, int], int], zone: str) -> list[int]:
    def moved(second: int) -> int:
        return rebase(zone, second * 1_000_000) // 1_000_000 - second

    # The calendar changes at the zone's midnight.
    numbers = [REFORM - next(changes(moved, REFORM - DAY, REFORM + DAY))]
    for end in changes(moved, REFORM + DAY, YEAR_1900):
        numbers += [moved(end - 1), end]
    return numbers


def main() -> None:
    jars = {"spark.driver.extraClassPath": f"{os.environ['SPARK_JARS']}/*"}
    session = SparkSession.builder.master("local[1]").config(map=SETTINGS | jars).getOrCreate()
    jvm: Any = session._jvm
    rebase = jvm.org.apache.spark.sql.catalyst.util.RebaseDateTime.rebaseJulianToGregorianMicros
    print(
        f"# Measured on Spark {session.version}: zone, standard offset, then pairs of correction and end, in seconds."
    )
    for zone in sorted(jvm.java.util.TimeZone.getAvailableIDs()):
        if (numbers := measure(rebase, zone)) != [0]:
            print(zone, *numbers)
    session.stop()


if __name__ == "__main__":
    main()
