"""The differences from Spark that stay. Each has the words of the docs that state it, and a narrow test."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from sqljudge.compare import Difference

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
]
