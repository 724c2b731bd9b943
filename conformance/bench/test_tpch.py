"""The check of a TPC-H answer can fail."""

from decimal import Decimal

import pyarrow as pa
import pytest
from tpch_jobs import same_answer


@pytest.mark.parametrize(
    ("ours", "theirs", "same"),
    [
        ([Decimal("1.50")], [Decimal("1.5000")], True),
        ([Decimal("56586554400.73")], [Decimal("56586554400.7301")], False),
        ([Decimal("0.666667")], [2 / 3], True),
        ([Decimal("0.666666")], [2 / 3], False),
        ([Decimal("0.67")], [2 / 3], False),
        ([1, 2], [2, 1], False),
        ([1], [1, 1], False),
        ([None], [0], False),
    ],
)
def test_only_the_scale_of_a_quotient_may_differ(ours: list[object], theirs: list[object], same: bool) -> None:
    assert same_answer(pa.table({"x": ours}), pa.table({"y": theirs})) == same
