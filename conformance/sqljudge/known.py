"""The differences from Spark that stay. Each has the words of the docs that state it, and a narrow test."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Any

from sqljudge.answers import time_text
from sqljudge.compare import Difference, unmatched_rows
from sqljudge.tables import EDGE_TABLE, TABLES
from sqljudge.values import DOMAINS

EXPRESSIONS = "docs/reference/expressions.md"
SQL = "docs/reference/sql.md"
# No test of the answers tells these apart, so they go by seed. In each, a null leaves an IN outside WHERE in doubt.
IN_DOUBT = {3468, 7143, 14787}
LONG_LIMITS = (2**63 - 1, -(2**63))
EMOJI = "😀"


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
    return any(cell in LONG_LIMITS or (is_nan and cell == 0) for _, cell in difference.spark.rows)


def sparks_cells(difference: Difference) -> list[Any]:
    return [row[-1] for row in difference.spark.rows]


def spark_gives_a_limit(difference: Difference) -> bool:
    """It does for the number that we refuse."""
    found = re.search(r"(\S+) (does not fit TIMESTAMP|is not a valid BIGINT)", difference.ours.error)
    if not found or not re.fullmatch(r"-?\d\.\d+E\d+", found[1]):
        return False
    limit = LONG_LIMITS[found[1].startswith("-")]
    if "TIMESTAMP" in found[2]:
        return abs(float(found[1])) * 10**6 >= 2**63 and time_text(limit) in sparks_cells(difference)
    return float(found[1]) == 2**63 and limit in sparks_cells(difference)


def spark_wraps_around(difference: Difference) -> bool:
    """It has the last 64 bits of the number that we refuse. It rounds microseconds to 34 digits first."""
    if not (found := re.search(r"overflow: (-?[\d.]+) does not fit (BIGINT|TIMESTAMP)$", difference.ours.error)):
        return False
    is_time = found[2] == "TIMESTAMP"
    exact = int(Context(prec=34).multiply(Decimal(found[1]), 10**6)) if is_time else int(found[1])
    wrapped = (exact + 2**63) % 2**64 - 2**63
    return wrapped != exact and (time_text(wrapped) if is_time else wrapped) in sparks_cells(difference)


def spark_rounds_out_of_range(difference: Difference) -> bool:
    """We have a number that 34 digits round up to the one that Spark refuses."""
    found = re.search(r"OUT_OF_RANGE.* The (\S+) rounded half up", difference.spark.error)
    ours = [Decimal(cell) for _, cell in difference.ours.rows if cell]
    return found is not None and any(Decimal(f"{number:.33e}") == Decimal(found[1]) != number for number in ours)


def spark_truncates_a_double(difference: Difference) -> bool:
    numbers = DOMAINS["fine"].ordinary + DOMAINS["fine"].edges
    truncated = [(int(number), int(float(number))) for number in numbers]
    return differ_only_so(difference, lambda _, ours, sparks: (ours, sparks) in truncated)


def spark_lacks_room(difference: Difference) -> bool:
    """We have more whole digits, and either Spark's values or the one that it has no room for."""
    ours, spark = difference.ours, difference.spark
    if not (mine := re.fullmatch(r"decimal\((\d+),(\d+)\)", "".join(ours.types[-1:]))):
        return False
    if found := re.search(rf"OUT_OF_RANGE.* (\S+) cannot be represented as Decimal\(\d+, {mine[2]}\)", spark.error):
        return any(cell and Decimal(cell) == Decimal(found[1]) for _, cell in ours.rows)
    theirs = re.fullmatch(rf"decimal\((\d+),{mine[2]}\)", "".join(spark.types[-1:]))
    is_narrower = theirs is not None and int(theirs[1]) < int(mine[1])
    return is_narrower and not any(unmatched_rows(difference.case, ours, spark))


def spark_wants_a_whole_number(difference: Difference) -> bool:
    refusal = r'CAST_INVALID_INPUT.* of the type "STRING" cannot be cast to "BIGINT"'
    return difference.ours.types[-1:] == ["double"] and bool(re.search(refusal, difference.spark.error))


def spark_halves_an_emoji(difference: Difference) -> bool:
    """Only rows with one differ. Spark has a ? for each half, or counts more."""
    sql, table = difference.case.sql, TABLES[EDGE_TABLE].live

    def has_emoji(row: int) -> bool:
        return EMOJI in sql or any(EMOJI in str(table[name][row].as_py()) for name in re.findall(r"\bstrs?\d", sql))

    def is_halved(ours: Any, sparks: Any) -> bool:
        if isinstance(ours, int) and isinstance(sparks, int):
            return ours < sparks
        if EMOJI in str(ours):
            return EMOJI not in str(sparks) and str(sparks).count("?") == 2 * str(ours).count(EMOJI)
        return isinstance(ours, list) and sparks == [*ours, ""]

    return differ_only_so(difference, lambda row, ours, sparks: has_emoji(row) and is_halved(ours, sparks))


def java_adds_a_digit(difference: Difference) -> bool:
    """Of the tables' numbers, it does so for the FLOAT 2147483648."""
    return differ_only_so(difference, lambda _, ours, sparks: ours == str(sparks).replace("14748365E9", "1474836E9"))


def only_zeros_differ(difference: Difference) -> bool:
    def unsigned(cell: Any) -> str:
        return str(cell).replace("-0.0", "0.0")

    return differ_only_so(difference, lambda _, ours, sparks: unsigned(ours) == unsigned(sparks))


def differ_only_so(difference: Difference, explains: Callable[[int, Any, Any], bool]) -> bool:
    """Explains takes the id of a row that differs, our value and Spark's."""
    if difference.symptom != "values differ" or difference.case.kind != "expression":
        return False
    unmatched = unmatched_rows(difference.case, difference.ours, difference.spark)
    ours, sparks = ({row[0]: row[1] for row in rows} for rows in unmatched)
    return ours.keys() == sparks.keys() and all(explains(row, ours[row], sparks[row]) for row in ours)


KNOWN = [
    Known(
        EXPRESSIONS,
        "Decimals compare exactly, with each other and with a string constant.",
        lambda d: d.symptom == "values differ" and uses(d, r"^\{wide\} [=<] \{exact\}$"),
    ),
    Known(
        EXPRESSIONS,
        "A cast to STRING fails on bytes that are not UTF-8",
        lambda d: (
            uses(d, r"^CAST\(\{bin\} AS STRING") and only_we_fail(d, "not a valid STRING") and spark_has_invalid_text(d)
        ),
    ),
    Known(
        EXPRESSIONS,
        "a cast to DECIMAL fails on NaN and the infinities",
        lambda d: (
            uses(d, r"^CAST\(\{floating\} AS \{decimal_type\}")
            and only_we_fail(d, "(NaN|Infinity) is not a valid DECIMAL")
            and None in sparks_cells(d)
        ),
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
        "A number beyond a BIGINT or a TIMESTAMP is an error where Spark gives the limit",
        lambda d: uses(d, r"^timestamp_seconds\(|^CAST\(\{variant\} AS") and spark_gives_a_limit(d),
    ),
    Known(
        EXPRESSIONS,
        "or wraps around, as in `DIV` of decimals and a cast of one to TIMESTAMP.",
        lambda d: uses(d, r"^\{exact\} DIV|^CAST\(.* AS TIMESTAMP\)") and spark_wraps_around(d),
    ),
    Known(
        EXPRESSIONS,
        "`-x` and `abs` keep all 38 digits of a decimal, where Spark rounds to 34.",
        lambda d: uses(d, r"^(-|abs|negative)\(\{(dec|wide)\}\)") and spark_rounds_out_of_range(d),
    ),
    Known(
        EXPRESSIONS,
        "A cast of a decimal to an integer drops the fraction, where Spark may first round to a DOUBLE.",
        lambda d: uses(d, r"CAST\(\{wide\} AS \{integer_type\}") and spark_truncates_a_double(d),
    ),
    Known(
        EXPRESSIONS,
        "`pmod` of decimals has room for the whole digits of the divisor",
        lambda d: uses(d, r"^pmod\(") and spark_lacks_room(d),
    ),
    Known(
        EXPRESSIONS,
        "In `/` beside an integer, a string is read as a DOUBLE, where Spark takes only a whole number.",
        lambda d: uses(d, r"^\{numeral\} / ") and spark_wants_a_whole_number(d),
    ),
    Known(
        EXPRESSIONS,
        "An emoji is one character, which an empty match does not cut in half",
        lambda d: "'(x*)'" in d.case.sql and spark_halves_an_emoji(d),
    ),
    Known(
        EXPRESSIONS,
        "and `regexp_instr` counts once.",
        lambda d: uses(d, r"^regexp_instr\(") and spark_halves_an_emoji(d),
    ),
    Known(
        EXPRESSIONS,
        "A FLOAT or DOUBLE as text has the shortest digits that tell it apart, where Java 17 may print one more.",
        java_adds_a_digit,
    ),
    Known(SQL, "Outside `WHERE`, Spark may give false.", lambda d: d.case.seed in IN_DOUBT and not d.ours.error),
]
