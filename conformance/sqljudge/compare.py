"""Whether two answers to a case agree."""

import json
import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from sqljudge.answers import Answer, Row
from sqljudge.case import Case

FLOAT_ERROR, DOUBLE_ERROR = 1e-6, 1e-11
# What is left when the terms of a covariance cancel.
CANCELLATION_ERROR = 1e-9
# These are no answer to a case, even if Spark fails too.
BREAKDOWN = re.compile("crashed|internal error|runtime error|unknown function|syntax error")


@dataclass(frozen=True)
class Difference:
    case: Case
    symptom: str
    ours: Answer
    spark: Answer


def symptom_of(case: Case, ours: Answer, spark: Answer) -> str | None:
    if ours.error and (not spark.error or BREAKDOWN.search(ours.error)):
        return f"we fail: {gist(ours.error)}"
    if spark.error:
        return None if ours.error else f"only Spark fails: {gist(spark.error)}"
    if ours.types != spark.types:
        return "types differ"
    if len(ours.rows) != len(spark.rows):
        return "row counts differ"
    if any(unmatched_rows(case, ours, spark)):
        return "values differ"
    mine, theirs = ours.columns(*case.ordered_by), spark.columns(*case.ordered_by)
    in_order = all(same_row(case, mine.types, x, y) for x, y in zip(mine.rows, theirs.rows, strict=True))
    return None if in_order else "order differs"


def gist(error: str) -> str:
    """A message without the names and values of one case."""
    if condition := re.match(r"\[[A-Z_.0-9]+\]", error):
        return condition[0]
    return re.sub(r"""'[^']*'|"[^"]*"|`[^`]*`|\(.*\)|-?\S*\d\S*""", "_", error.splitlines()[0])[:100]


def unmatched_rows(case: Case, ours: Answer, spark: Answer) -> tuple[list[Row], list[Row]]:
    """Returns the rows that only we have, and those that only Spark has. The types must be the same."""
    mine, theirs = Counter(map(json.dumps, ours.rows)), Counter(map(json.dumps, spark.rows))
    only_ours, only_sparks = [], [json.loads(row) for row in (theirs - mine).elements()]
    for row in map(json.loads, (mine - theirs).elements()):
        twin = next((i for i, other in enumerate(only_sparks) if same_row(case, ours.types, row, other)), None)
        if twin is None:
            only_ours.append(row)
        else:
            del only_sparks[twin]
    return only_ours, only_sparks


def same_row(case: Case, types: list[str], ours: Row, spark: Row) -> bool:
    return all(same_value(case, kind, x, y) for kind, x, y in zip(types, ours, spark, strict=True))


def same_value(case: Case, kind: str, ours: Any, spark: Any) -> bool:
    if isinstance(ours, list) and isinstance(spark, list):
        return len(ours) == len(spark) and same_row(case, [kind] * len(ours), ours, spark)
    if not isinstance(ours, float) or not isinstance(spark, float):
        return bool(ours == spark)
    if math.isnan(ours) or math.isnan(spark):
        return math.isnan(ours) and math.isnan(spark)
    error = FLOAT_ERROR if "float" in kind else DOUBLE_ERROR
    if case.kind == "query":  # either zero may stand for a group
        return math.isclose(ours, spark, rel_tol=error, abs_tol=CANCELLATION_ERROR)
    return math.isclose(ours, spark, rel_tol=error) and math.copysign(1, ours) == math.copysign(1, spark)
