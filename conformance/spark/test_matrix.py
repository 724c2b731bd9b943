"""The matrix in docs/reference/interop.md says what the tests find."""

import re
from importlib.metadata import version
from pathlib import Path

import pyarrow as pa
import pytest
from engines import Definition, Deltactl
from harness import by_id
from logfiles import keep_only_checkpoint
from test_features import PROFILES, supported, switched_on

DOCS = Path(__file__).parents[2] / "docs" / "reference"
PAGE = (DOCS / "interop.md").read_text()
FEATURES = re.findall(r"^\| `(\w+)`.* \| yes \| yes \|$", (DOCS / "protocol.md").read_text(), re.MULTILINE)
FEATURES.remove("catalogManaged")  # no engine reaches such a table by its path: see conformance/catalogs
COLUMNS = {"id": "BIGINT", "n": "BIGINT"}
REFUSAL = re.compile(r"(?i)unsupported|not (yet |currently )?supported")
# A feature without an entry is only listed in the table's protocol.
IN_USE = {
    "appendOnly": Definition(COLUMNS, switched_on("appendOnly")),
    "changeDataFeed": Definition(COLUMNS, switched_on("enableChangeDataFeed")),
    "clustering": Definition(COLUMNS, cluster_by=("n",)),
    "columnMapping": Definition(COLUMNS, {"delta.columnMapping.mode": "name"}),
    "deletionVectors": Definition(COLUMNS, switched_on("enableDeletionVectors")),
    "generatedColumns": Definition(COLUMNS, generated={"n": "id * 2"}),
    "icebergCompatV1": Definition(COLUMNS, switched_on("enableIcebergCompatV1")),
    "icebergCompatV2": Definition(COLUMNS, switched_on("enableIcebergCompatV2")),
    "identityColumns": Definition(COLUMNS | {"serial": "BIGINT"}, identity="serial"),
    "inCommitTimestamp": Definition(COLUMNS, switched_on("enableInCommitTimestamps")),
    "rowTracking": Definition(COLUMNS, switched_on("enableRowTracking")),
    "v2Checkpoint": Definition(COLUMNS, {"delta.checkpointPolicy": "v2"}),
}


def pairs(*ids):
    return pa.table({"id": ids, "n": [2 * number for number in ids]})


def unless_refused(action):
    try:
        action()
    except Exception as error:
        if isinstance(error, AssertionError) or not REFUSAL.search(str(error)):
            raise
        return "refuses"
    return "yes"


@pytest.mark.parametrize("feature", FEATURES)
def test_the_row_of_a_feature(feature, tmp_path):
    ours = Deltactl(tmp_path / "table")
    ours.create(IN_USE.get(feature, Definition(COLUMNS, supported(feature))))
    ours.append(pairs(1, 2))
    if feature == "deletionVectors":
        ours.append(pairs(5, 6))
        ours.delete("id = 5")
    ours.checkpoint()
    keep_only_checkpoint(ours.path)
    rows = by_id(ours.rows())

    def read():
        assert by_id(ours.table.delta_rs_scan()) == rows

    def carry_on():
        ours.table.delta_rs_append(pairs(9))
        ours.table.delta_rs().optimize.compact()
        ours.table.delta_rs().vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False)
        ours.table.delta_rs().create_checkpoint()
        keep_only_checkpoint(ours.path)
        ours.append(pairs(10))
        ours.optimize()
        ours.vacuum()
        assert by_id(ours.rows()) == [*rows, *pairs(9, 10).to_pylist()]
        assert by_id(ours.table.delta_rs_scan()) == by_id(ours.rows())

    by_spark = "yes" if any(feature in profile.features.split() for profile in PROFILES.values()) else "not tested"
    row = f"| `{feature}` | {by_spark} | {unless_refused(read)} | {unless_refused(carry_on)} |"
    assert row in PAGE.splitlines()


def test_the_versions_are_those_installed():
    for name, package in {"Spark": "pyspark", "Delta": "delta-spark", "delta-rs": "deltalake"}.items():
        assert f"{name} {version(package)}" in PAGE
