"""A few seeds of the differential tests, with Spark."""

import pytest
from differential import casefile
from differential.campaign import play_seeds, players_with
from differential.peer_faults import delta_rs
from differential.peer_faults.spark import FAULTS
from differential.play import Tally
from differential.steps import SPARK
from differential_spark import Spark


def test_seeds_agree_with_the_model(spark):
    tally = Tally()
    assert play_seeds(players_with(Spark(spark)), range(2), tally) == {}
    assert tally.steps[SPARK] > 2


CAUSED_BY_SPARK = [fault for fault in delta_rs.FAULTS if casefile.witness_needs(SPARK, fault.name)]


@pytest.mark.parametrize("fault", FAULTS + CAUSED_BY_SPARK, ids=lambda fault: fault.name)
def test_a_listed_fault_is_still_there(spark, fault):
    tally = Tally()
    assert players_with(Spark(spark)).play(casefile.witness(fault.name), tally) is None
    assert fault.name in tally.skipped_steps + tally.skipped_reads
