"""The checks pass the right rows in any order, and nothing else."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from deltalake import write_deltalake
from job import Job
from runner import JobError, runner_for

from shapes.digest import digest_of
from shapes.drawn import drawn_shapes
from shapes.jobs import holds, prints
from shapes.predicates import Condition
from shapes.tasks import Scan
from shapes.workload import rows_of

POINT = pa.struct([("x", pa.int32()), ("y", pa.string())])
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "flag": pa.bool_(),
        "ratio": pa.float64(),
        "amount": pa.decimal128(38, 0),
        "note": pa.string(),
        "point": POINT,
        "lists": pa.list_(pa.list_(pa.int32())),
        "places": pa.map_(pa.string(), POINT),
    }
)
HERE, THERE = {"x": 1, "y": "a"}, {"x": 2, "y": "a"}
FIRST = {
    "id": 1,
    "flag": False,
    "ratio": 0.0,
    "amount": Decimal(5),
    "note": "",
    "point": {"x": None, "y": None},
    "lists": [[1, 2], [], [3]],
    "places": [("a", HERE), ("b", THERE)],
}
SECOND = {"id": 2, "note": "two"}
WRONG_VALUES = [
    ("id", 2),
    ("flag", True),
    ("flag", None),
    ("ratio", -0.0),
    ("amount", Decimal(5 + 2**64)),
    ("note", None),
    ("note", " "),
    ("point", None),
    ("point", {"x": 0, "y": None}),
    ("lists", [[2, 1], [], [3]]),
    ("lists", [[1, 2], None, [3]]),
    ("lists", [[1], [2], [3]]),
    ("lists", [[1, 2], [], [3], []]),
    ("places", [("a", THERE), ("b", HERE)]),
    ("places", [("a", HERE)]),
]
WRONG_ROWS = [
    [FIRST],
    [FIRST, SECOND, SECOND],
    [FIRST | {"note": "two"}, SECOND | {"note": ""}],
    *([FIRST | {column: value}, SECOND] for column, value in WRONG_VALUES),
]


def verdicts(rows: pa.Table, directory: Path) -> list[bool]:
    expected, table, out = digest_of(pa.Table.from_pylist([FIRST, SECOND], SCHEMA)), directory / "t", directory / "out"
    write_deltalake(table, rows)
    with pa.ipc.new_stream(str(out), rows.schema) as stream:
        stream.write_table(rows, 1)
    return [check(expected, table, directory, out) for check in (prints, holds)]


def test_right_rows_pass_in_any_order(tmp_path: Path) -> None:
    assert verdicts(pa.Table.from_pylist([SECOND, FIRST], SCHEMA), tmp_path) == [True, True]


@pytest.mark.parametrize("rows", WRONG_ROWS)
def test_wrong_rows_are_caught(rows: list[dict[str, object]], tmp_path: Path) -> None:
    assert verdicts(pa.Table.from_pylist(rows, SCHEMA), tmp_path) == [False, False]


def test_wrong_type_is_caught(tmp_path: Path) -> None:
    schema = SCHEMA.set(0, pa.field("id", pa.int32()))
    assert verdicts(pa.Table.from_pylist([FIRST, SECOND], schema), tmp_path) == [False, False]


def test_failed_check_fails_the_run(tmp_path: Path) -> None:
    job = Job(None, "'two words'", {}, [lambda _, __, out: out.read_text() == "two words\n"], goal=1)
    with runner_for(tmp_path, lambda: {"job": job}, str(tmp_path)) as runner:
        runner.deltactl("echo", "job")
        with pytest.raises(JobError, match="wrong result"):
            runner.deltactl("true", "job")


def test_seed_settles_the_rows() -> None:
    first, again, other = (digest_of(rows_of(drawn_shapes(seed, 1)[0], 0.001)) for seed in (1, 1, 2))
    assert first == again != other


def test_long_list_expects_the_listed_rows() -> None:
    keys = list(range(0, 3_000_000, 3_001))
    scan = Scan([Condition("id", pa.int64(), "IN", [*keys])])
    assert scan.result(pa.table({"id": np.arange(3_000_000)}))["id"].to_pylist() == keys
