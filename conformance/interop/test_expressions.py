"""Random predicates select the same rows in deltactl as in DuckDB."""

import datetime
import random
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

ROWS, FILES, PREDICATES = 120, 4, 200
COLUMNS = {
    "i": (pa.int64(), [-7, -1, 0, 1, 2, 5, 1000]),
    "x": (pa.float64(), [float("-inf"), -1.5, 0.0, 2.0, 10.5, float("inf"), float("nan")]),
    "m": (pa.decimal128(9, 2), [Decimal(text) for text in ("-2.50", "0.00", "0.05", "1.25", "99.99")]),
    "s": (pa.string(), ["", "Ab", "a", "a_b", "ab", "b%", "é", "日本"]),
    "d": (pa.date32(), [datetime.date(1969, 12, 31), datetime.date(2024, 2, 29), datetime.date(2024, 3, 1)]),
}
# Operands that compare with each other, and mean the same in both dialects.
OPERANDS = [
    ["i", "i + 1", "i * i", "i % 3", "abs(i)", "coalesce(i, 2)", "nullif(i, 1)", "length(s)", "month(d)", "0", "2"],
    ["m", "m + i", "m * 2", "round(m, 1)", "floor(m)", "CASE WHEN i > 0 THEN m ELSE -m END", "1.25", "0.1"],
    ["x", "-x", "x + i", "abs(x)", "CAST(2 AS DOUBLE)", "CAST('NaN' AS DOUBLE)"],
    ["s", "upper(s)", "lower(s)", "s || 'b'", "substring(s, 2, 1)", "replace(s, 'a', 'b')", "'ab'", "'é'"],
    ["d", "d + 1", "last_day(d)", "DATE '2024-02-29'", "DATE '1970-01-01'"],
]


def predicate(rng, depth):
    if depth and rng.random() < 0.7:
        left, right = predicate(rng, depth - 1), predicate(rng, depth - 1)
        return rng.choice([f"({left}) AND ({right})", f"({left}) OR ({right})", f"NOT ({left})"])
    a, b, c = rng.sample(rng.choice(OPERANDS), 3)
    negation = rng.choice(["", "NOT "])
    return rng.choice(
        [
            f"({a}) {rng.choice(['=', '<>'])} ({b})",
            f"({a}) {rng.choice(['<', '<=', '>', '>='])} ({b})",
            f"({a}) {negation}BETWEEN ({b}) AND ({c})",
            f"({a}) {negation}IN ({b}, {rng.choice([c, 'NULL'])})",
            f"({a}) IS {negation}DISTINCT FROM ({b})",
            f"({a}) IS {negation}NULL",
            f"s {negation}{rng.choice(['LIKE', 'ILIKE'])} '{rng.choice(['a%', '_', '%b', 'a_b', '日_'])}'",
        ]
    )


@pytest.mark.parametrize("table", ["disk"], indirect=True)
def test_predicates_agree_with_duckdb(table):
    rng = random.Random(1)
    columns = {name: pa.array(rng.choices([*pool, None], k=ROWS), kind) for name, (kind, pool) in COLUMNS.items()}
    rows = pa.table({"id": range(ROWS), **columns}).sort_by("i")
    for start in range(0, ROWS, ROWS // FILES):
        table.delta_rs_append(rows.slice(start, ROWS // FILES))

    # A copy, as a filter pushed down to Arrow would compare NaN by other rules.
    database = duckdb.connect()
    database.from_arrow(rows).create("t")
    selective = 0
    for _ in range(PREDICATES):
        where = predicate(rng, 2)
        want = sorted(row[0] for row in database.execute(f"SELECT id FROM t WHERE {where}").fetchall())
        assert sorted(table.scan(f"--where={where}")["id"].to_pylist()) == want, where
        selective += 0 < len(want) < ROWS
    assert selective > PREDICATES // 2
