"""The parts of the comparison of SQL with Spark that need no Spark."""

import math
from contextlib import closing
from pathlib import Path

import pytest
from sqljudge.answers import Answer
from sqljudge.campaign import draw
from sqljudge.case import Case, Projection
from sqljudge.compare import symptom_of
from sqljudge.known import KNOWN, Known
from sqljudge.oracle import Oracle

EXPRESSION = Case(0, "", frozenset(), projection=Projection("", ""))
QUERY, ORDERED = Case(0, "", frozenset()), Case(0, "", frozenset(), ordered_by=(0,))


def column(kind: str, *cells: object) -> Answer:
    return Answer([kind], [[cell] for cell in cells])


@pytest.mark.parametrize("known", KNOWN, ids=lambda known: known.words)
def test_a_known_difference_is_in_the_docs(known: Known) -> None:
    assert known.words in " ".join((Path(__file__).parents[2] / known.page).read_text().split())


@pytest.mark.parametrize(
    ("case", "ours", "spark", "symptom"),
    [
        (QUERY, column("long", 1, 2), column("long", 2, 1), None),
        (ORDERED, column("long", 1, 2), column("long", 2, 1), "order differs"),
        (QUERY, column("long", 1, 1, 2), column("long", 1, 2, 2), "values differ"),
        (QUERY, column("long", 1), column("long", 1, 1), "row counts differ"),
        (QUERY, column("long"), column("integer"), "types differ"),
        (QUERY, column("string", ""), column("string", None), "values differ"),
        (QUERY, column("double", 0.1 + 0.2, math.nan, -0.0), column("double", 0.0, math.nan, 0.3), None),
        (QUERY, column("double", 1.000001), column("double", 1.0), "values differ"),
        (QUERY, column("double", math.inf), column("double", math.nan), "values differ"),
        (EXPRESSION, column("double", -0.0), column("double", 0.0), "values differ"),
        (EXPRESSION, column("array<long>", [1, 2]), column("array<long>", [2, 1]), "values differ"),
        (EXPRESSION, Answer(error="overflow"), Answer(error="[OVERFLOW]"), None),
        (EXPRESSION, Answer(error="crashed"), Answer(error="[OVERFLOW]"), "we fail: crashed"),
        (EXPRESSION, Answer(error="overflow"), column("long", 1), "we fail: overflow"),
        (EXPRESSION, column("long", 1), Answer(error="[OVERFLOW] of 1"), "only Spark fails: [OVERFLOW]"),
    ],
)
def test_the_comparison_sees_each_kind_of_fault(case: Case, ours: Answer, spark: Answer, symptom: str | None) -> None:
    assert symptom_of(case, ours, spark) == symptom


def test_a_seed_draws_the_same_case_again() -> None:
    assert list(map(draw, range(3000))) == list(map(draw, range(3000)))


def test_spark_is_asked_again_only_in_another_version(tmp_path: Path) -> None:
    def answer(version: str, given: Answer) -> Answer:
        with closing(Oracle(lambda: lambda _: given, version, tmp_path / "answers")) as oracle:
            return oracle.answers([QUERY], set())[QUERY]

    first, second = column("double", math.inf), column("long", 2)
    assert [answer("1", first), answer("1", second), answer("2", second)] == [first, first, second]
