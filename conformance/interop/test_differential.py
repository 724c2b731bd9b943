"""A few seeds of the differential tests, and proof that those can fail."""

import math
from dataclasses import replace

import pyarrow as pa
import pytest
from differential import casefile
from differential.campaign import play_seeds, players_with, print_failures
from differential.datatypes import Struct
from differential.draw_cases import draw_case
from differential.engines import ROW_ID
from differential.engines.delta_rs import DeltaRs
from differential.engines.deltactl import Deltactl
from differential.model import CHANGE_FEED, ROW_TRACKING
from differential.peer_faults import delta_rs
from differential.play import Tally
from differential.predicates import Compare, In, Not, matching
from differential.steps import DELTA_RS, OURS, SPARK, Append, Capture, Create, Delete, Scan, Step


def test_seeds_agree_with_the_model():
    tally = Tally()
    assert play_seeds(players_with(), range(12), tally) == {}
    assert min(tally.steps[OURS], tally.steps[DELTA_RS]) > 10


def test_a_drawn_case_survives_its_file(tmp_path):
    for seed in range(100):
        case = draw_case(seed, {OURS: Deltactl().offers})
        (tmp_path / "case").write_text(casefile.dumps(case))
        assert repr(casefile.load(tmp_path / "case")) == repr(case)


WITHOUT_SPARK = [fault for fault in delta_rs.FAULTS if not casefile.witness_needs(SPARK, fault.name)]


@pytest.mark.parametrize("fault", WITHOUT_SPARK, ids=lambda fault: fault.name)
def test_a_listed_fault_is_still_there(fault):
    tally = Tally()
    assert players_with().play(casefile.witness(fault.name), tally) is None
    assert fault.name in tally.skipped_steps + tally.skipped_reads


class DeletesUnknowns(Deltactl):
    """Also deletes the rows for which the predicate is null."""

    def perform(self, table, operation, after, restored_version):
        if isinstance(operation, Delete):
            kept = matching(Not(operation.where), after.schema, after.rows)
            operation = Delete(Not(In(("id",), [0, *(row["id"] for row in kept)])))
        super().perform(table, operation, after, restored_version)


def test_a_planted_fault_is_caught_shrunk_and_replayed(tmp_path):
    planted = replace(players_with(), engines={OURS: DeletesUnknowns()})
    # A capture adds a column of nulls, and the smallest case on that column has a step more.
    cases = {seed: draw_case(seed, {OURS: Deltactl().offers}) for seed in range(60)}
    seeds = [seed for seed, case in cases.items() if not any(isinstance(step.operation, Capture) for step in case)]
    failures = next(filter(None, (play_seeds(planted, range(seed, seed + 1), Tally()) for seed in seeds)))
    assert list(failures) == ["deltactl: Delete: wrong rows"]

    print_failures(planted, failures, 1, tmp_path)
    [path] = tmp_path.iterdir()
    case = casefile.load(path)
    create, write, delete = (step.operation for step in case)
    assert (len(create.schema.fields), create.properties, len(write.rows), type(delete)) == (2, {}, 1, Delete)
    assert planted.play(case).symptom() == "deltactl: Delete: wrong rows"
    assert players_with().play(case) is None


class SkipsTooMuch(DeltaRs):
    def scan(self, table, state, where, version):
        return super().scan(table, state, where, version).slice(1 if where else 0)


class LosesChanges(Deltactl):
    def changes(self, table, first_version):
        return super().changes(table, first_version).slice(1)


class RenumbersRows(Deltactl):
    def scan(self, table, state, where, version):
        rows = super().scan(table, state, where, version)
        return rows.drop_columns(ROW_ID).append_column(ROW_ID, pa.array(range(len(rows)), pa.int64()))


@pytest.mark.parametrize(
    ("engine", "symptom"),
    [
        (SkipsTooMuch(), "delta-rs: Scan with a filter: wrong rows"),
        (LosesChanges(), "deltactl: Changes: wrong rows"),
        (RenumbersRows(), "deltactl: Scan with a filter: wrong row id"),
    ],
)
def test_a_planted_misreading_is_caught(engine, symptom):
    case = [
        Step(OURS, Create(Struct({"id": "BIGINT"}), properties={CHANGE_FEED: "true", ROW_TRACKING: "true"})),
        Step(OURS, Append([{"id": 1}, {"id": 2}]), [Scan(Compare(("id",), ">", 1))]),
    ]
    assert players_with().play(case) is None
    assert players_with(engine).play(case).symptom() == symptom


@pytest.mark.parametrize("values", [[0.0], [-0.0], [5.0, math.nan]], ids=str)
def test_delta_rs_needs_no_excuse_for_the_bounds_of_our_files(values):
    scans = [Scan(Compare(("x",), test, constant)) for test in ("=", ">") for constant in (0.0, -0.0, 7.0)]
    create = Create(Struct({"id": "BIGINT", "x": "DOUBLE"}))
    append = Append([{"id": key, "x": value} for key, value in enumerate(values)])
    assert replace(players_with(), peer_faults={}).play([Step(OURS, create), Step(OURS, append, scans)]) is None
