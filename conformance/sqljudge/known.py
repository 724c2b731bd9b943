"""The differences from Spark that stay. Each has the words of the docs that state it, and a narrow test."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqljudge.compare import Difference, unmatched_rows

EXPRESSIONS = "docs/reference/expressions.md"


@dataclass(frozen=True)
class Known:
    page: str
    words: str
    applies: Callable[[Difference], bool]


def uses(difference: Difference, form: str) -> bool:
    return any(re.search(form, feature) for feature in difference.case.features)


def only_we_fail(difference: Difference, message: str) -> bool:
    return not difference.spark.error and bool(re.search(message, difference.ours.error))


def spark_has_invalid_text(difference: Difference) -> bool:
    return any(isinstance(cell, str) and re.search("[\udc80-\udcff]", cell) for _, cell in difference.spark.rows)


def spark_saturates(difference: Difference) -> bool:
    """Spark makes 0 of NaN."""
    is_nan = "NaN" in difference.ours.error
    return any(cell in (2**63 - 1, -(2**63)) or (is_nan and cell == 0) for _, cell in difference.spark.rows)


def only_zeros_differ(difference: Difference) -> bool:
    return agree_as(difference, lambda cell: str(cell).replace("-0.0", "0.0"))


def only_excess_digits_differ(difference: Difference) -> bool:
    """A DOUBLE holds 15 digits for certain."""
    return agree_as(difference, lambda cell: cell and f"{float(cell.replace(',', '')):.14e}")


def agree_as(difference: Difference, view: Callable[[Any], object]) -> bool:
    if difference.symptom != "values differ":
        return False
    ours, sparks = unmatched_rows(difference.case, difference.ours, difference.spark)
    try:
        return {row: view(cell) for row, cell in ours} == {row: view(cell) for row, cell in sparks}
    except ValueError:
        return False


KNOWN = [
    Known(
        EXPRESSIONS,
        "Decimals compare exactly, with each other and with a string constant.",
        lambda d: d.symptom == "values differ" and uses(d, r"^\{wide\} [=<] \{exact\}$"),
    ),
    Known(
        EXPRESSIONS,
        "A cast to STRING fails on bytes that are not UTF-8",
        lambda d: uses(d, r"^CAST\(\{bin\} AS STRING") and only_we_fail(d, "UTF-8") and spark_has_invalid_text(d),
    ),
    Known(
        EXPRESSIONS,
        "a cast to DECIMAL fails on NaN",
        lambda d: uses(d, r"^CAST\(\{floating\} AS \{decimal_type\}") and only_we_fail(d, "NaN"),
    ),
    Known(
        EXPRESSIONS,
        "`floor` and `ceil` fail on NaN and beyond a BIGINT.",
        lambda d: uses(d, r"^(floor|ceil|ceiling)\(\{floating\}\)") and only_we_fail(d, "") and spark_saturates(d),
    ),
    Known(
        EXPRESSIONS,
        "`array_distinct` and the like may keep a `-0.0`.",
        lambda d: uses(d, r"^array_(distinct|union|intersect|except)\(\{doubles\}") and only_zeros_differ(d),
    ),
    Known(
        EXPRESSIONS,
        "`format_number` shows the shortest digits of a DOUBLE.",
        lambda d: uses(d, r"^format_number\(\{double\}") and only_excess_digits_differ(d),
    ),
]
