"""The same expressions and statements give the same rows in both engines, or fail in both."""

import json
import random
import subprocess
from pathlib import Path

import pyarrow as pa
from engines import Definition, Deltactl, Spark
from harness import by_id, tool
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

ROWS = """
    SELECT id, i, l::BIGINT l, f::FLOAT f, x::DOUBLE x, m::DECIMAL(9,2) m, s, d::DATE d, ts::TIMESTAMP ts, b,
        NULL::STRING result
    FROM VALUES
        (0, -7, 3000000000, '0.1', '-2.5', -2.55, ' Ab c', '1969-12-31', '1969-12-31 23:59:59.5', true),
        (1, 2, -1, '1e10', '1e-5', 1234567.89, 'é日,本', '2024-02-29', '2024-12-30 13:04:05.012345', false),
        (2, 125, 45, '-0.5', '12345678.5', 0.05, '', '2021-01-03', '2000-01-31 00:00:00', true),
        (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
    AS t(id, i, l, f, x, m, s, d, ts, b)
"""
FAILS = "fails"
NUMBERS = ["i", "l", "f", "x", "m", "2Y", "1.5", "0"]
TYPES = ["TINYINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL(10,1)", "BOOLEAN", "DATE", "TIMESTAMP"]
TEXTS = ["' 12 '", "'1.5'", "'1e2'", "'-inf'", "'y'", "''", "'2024-2-3'", "'2024-02-03T04:05:06+01:00'", "'2023-02-29'"]
FORMS = ["{} + {}", "{} - {}", "{} * {}", "{} / {}", "{} % {}", "{} DIV {}", "{} < {}", "{} <=> {}"]
FORMS += ["coalesce({}, {})", "greatest({}, {})", "pmod({}, {})", "if(b, {}, {})"]


def expressions():
    rng = random.Random(1)
    written = (Path(__file__).parent / "testdata" / "expressions.sql").read_text().splitlines()
    mixed = [rng.choice(FORMS).format(*rng.choices(NUMBERS, k=2)) for _ in range(130)]
    casts = [f"{cast}({v} AS {kind})" for cast in ("CAST", "TRY_CAST") for v in [*"ilfxmb", *TEXTS] for kind in TYPES]
    return list(dict.fromkeys(written + mixed + rng.sample(casts, 120)))


def by_deltactl(engine, text):
    done = engine.table.attempt("update", f"--set=result={text}")
    if b"the same column" in done.stderr:  # only a query may compare one with itself
        query = f"SELECT {text} AS result FROM '{engine.table.url}' ORDER BY id"
        printed = subprocess.check_output([tool("DELTACTL"), "sql", query, "--format", "json"])
        return [row["result"] for row in json.loads(printed)]
    if done.returncode:
        return FAILS
    return [row["result"] for row in by_id(engine.rows())]


def by_spark(spark, texts):
    """Evaluates all in one query, and halves a query that fails."""
    try:
        rows = spark.sql(f"SELECT {', '.join(texts)} FROM operands").collect()
    except (PySparkException, Py4JJavaError):
        half = len(texts) // 2
        return by_spark(spark, texts[:half]) | by_spark(spark, texts[half:]) if half else {texts[0]: FAILS}
    return {text: [row[column] for row in rows] for column, text in enumerate(texts)}


def test_expressions_have_the_same_values(spark, tmp_path):
    """Values compare as text, which also shows a result's scale."""
    rows = spark.sql(ROWS)
    rows.createOrReplaceTempView("operands")
    engine = Deltactl(tmp_path / "table")
    engine.append(rows.toArrow())
    texts = [f"CAST(({expression}) AS STRING)" for expression in expressions()]
    ours = {text: by_deltactl(engine, text) for text in texts}
    valued = [text for text in texts if ours[text] != FAILS]
    assert len(texts) / 2 < len(valued) < len(texts)

    theirs = by_spark(spark, valued)
    for text in set(texts) - set(valued):
        theirs |= by_spark(spark, [text])
    assert ours == theirs


def source(rng, ids):
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "n": pa.array(rng.choices([None, -2, 0, 3, 50], k=len(ids)), pa.int32()),
            "s": pa.array(rng.choices([None, "", "ab", "b"], k=len(ids)), pa.string()),
        }
    )


def statements(rng):
    def where():
        tests = ["n > 0", "n <> 3", "s LIKE 'a%'", "s IS NULL", "NOT n IN (0, 50)", "n <=> NULL", "s < 'b'"]
        return f"id % 3 = {rng.randrange(3)} AND ({rng.choice(tests)} OR {rng.choice(tests)})"

    for _ in range(2):
        yield "update", rng.choice(["n = n * 1.9", "s = n", "s = s || 'x'"]), where()
        yield "delete", where()
        clauses = [
            f"MATCHED AND t.n {rng.choice('<>=')} s.n THEN DELETE",
            "MATCHED AND s.s IS NOT NULL THEN UPDATE SET *",
            "NOT MATCHED AND s.n <> 0 THEN INSERT *",
            f"NOT MATCHED BY SOURCE AND {where()} THEN UPDATE SET n = -n",
        ]
        yield "merge", source(rng, rng.sample(range(90), 30)), "t.id = s.id", clauses
    twice = source(rng, list(range(20)) * 2)
    yield "update", "n = n + 2147483647", "true"
    yield "update", "id = NULL", "n = 3"
    yield "delete", "1 / (id - id) > 0"
    yield "merge", twice, "t.id = s.id", ["MATCHED THEN UPDATE SET *"]
    yield "merge", twice, "t.id = s.id", ["MATCHED THEN DELETE"]
    yield "replace", source(rng, [1, 200]), "id > 100"


def test_statements_leave_the_same_rows(spark, tmp_path):
    rng = random.Random(1)
    ours, theirs = Deltactl(tmp_path / "ours"), Spark(tmp_path / "sparks", spark)
    first = source(rng, range(60))
    for engine in ours, theirs:
        engine.create(Definition({"id": "BIGINT", "n": "INT", "s": "STRING"}))
        engine.append(first)
    outcomes = set()
    for operation, *arguments in statements(rng):
        failures = []
        for engine in ours, theirs:
            try:
                getattr(engine, operation)(*arguments)
            except (AssertionError, PySparkException, Py4JJavaError) as error:
                failures.append(str(error)[:300])
        assert len(failures) != 1, (operation, arguments)
        assert by_id(ours.rows()) == by_id(Deltactl(theirs.path).rows()), (operation, arguments)
        outcomes.add(bool(failures))
    assert outcomes == {True, False}
