"""Each engine writes a table, the other reads it, and then continues it from a checkpoint."""

import datetime
import random
from dataclasses import dataclass, field
from decimal import Decimal

import pyarrow as pa
import pytest
from engines import Definition, Deltactl, Spark
from harness import by_id
from logfiles import keep_only_checkpoint, latest_version
from pyarrow import parquet

MOMENTS = [datetime.datetime(1969, 12, 31, 23, 59, 59, 999999), datetime.datetime(2024, 2, 29, 1, 2, 3, 456789)]
VALUES = {
    "p": ("STRING", pa.string(), ["a b", "é=/%:"]),
    "n": ("INT", pa.int32(), [-3, 0, 7, 100]),
    "s": ("STRING", pa.string(), ["", "a", "日本" * 30, "z" * 40]),
    "x": ("DOUBLE", pa.float64(), [-1.5, 1e300, float("inf")]),
    "m": ("DECIMAL(30,4)", pa.decimal128(30, 4), [Decimal("-0.0001"), Decimal("12345678901234567890123456.7891")]),
    "d": ("DATE", pa.date32(), [datetime.date(1900, 1, 1), datetime.date(2024, 2, 29)]),
    "ts": ("TIMESTAMP", pa.timestamp("us", "UTC"), MOMENTS),
    "ntz": ("TIMESTAMP_NTZ", pa.timestamp("us"), MOMENTS),
    "raw": ("BINARY", pa.binary(), [b"", b"\xff\x00"]),
    "st": ("STRUCT<a: BOOLEAN, b: FLOAT>", pa.struct({"a": pa.bool_(), "b": pa.float32()}), [{"a": True, "b": 0.1}]),
    "li": ("ARRAY<BIGINT>", pa.list_(pa.int64()), [[], [1, None]]),
    "ma": ("MAP<STRING, INT>", pa.map_(pa.string(), pa.int32()), [[], [("k", 1), ("l", None)]]),
}
COLUMNS = {"id": "BIGINT"} | {name: kind for name, (kind, _, _) in VALUES.items()}
# Bounds that a wrong or rounded statistic would skip.
AT_THE_BOUNDS = [
    "ts >= TIMESTAMP '2024-02-29 01:02:03.456789' AND ntz <= TIMESTAMP_NTZ '1969-12-31 23:59:59.999999'",
    f"s >= '{'日本' * 30}' AND m >= 12345678901234567890123456.7891",
    "st.b = 0.1F AND x > 1e300 AND p = 'é=/%:'",
]
MERGE = [
    "MATCHED AND s.id % 3 = 0 THEN DELETE",
    "MATCHED THEN UPDATE SET n = s.n, st = s.st",
    f"NOT MATCHED THEN INSERT ({', '.join(COLUMNS)}) VALUES ({', '.join(f's.{name}' for name in COLUMNS)})",
    "NOT MATCHED BY SOURCE AND t.id = 2 THEN UPDATE SET n = 9",
]


@dataclass(frozen=True)
class Profile:
    definition: Definition
    features: str
    """What the table's protocol must hold in the end."""
    alterations: list = field(default_factory=list)
    """Each as deltactl's arguments and as SQL."""
    delta_rs: bool = False


def switched_on(*names):
    return {f"delta.{name}": "true" for name in names}


def supported(*names):
    return {f"delta.feature.{name}": "supported" for name in names}


PROFILES = {
    "partitioned": Profile(
        Definition(
            COLUMNS | {"twice": "BIGINT"},
            switched_on("enableChangeDataFeed"),
            partition_by=("p",),
            generated={"twice": "id * 2"},
        ),
        "changeDataFeed checkConstraints generatedColumns invariants timestampNtz",
        [(["add-constraint", "natural", "id >= 0"], "ADD CONSTRAINT natural CHECK (id >= 0)")],
        delta_rs=True,
    ),
    "masked": Profile(
        Definition(
            COLUMNS | {"old": "INT", "spare": "INT"},
            switched_on("enableChangeDataFeed", "enableDeletionVectors", "enableRowTracking", "enableTypeWidening")
            | switched_on("enableInCommitTimestamps")
            | supported("allowColumnDefaults", "vacuumProtocolCheck")
            | {"delta.columnMapping.mode": "name", "delta.checkpointPolicy": "v2"},
            partition_by=("p",),
        ),
        "allowColumnDefaults changeDataFeed columnMapping deletionVectors domainMetadata inCommitTimestamp"
        " rowTracking typeWidening v2Checkpoint vacuumProtocolCheck",
        [
            (["rename-column", "old", "renamed"], "RENAME COLUMN old TO renamed"),
            (["drop-column", "spare"], "DROP COLUMN spare"),
            (["set-type", "n", "BIGINT"], "ALTER COLUMN n TYPE BIGINT"),
            (["set-default", "renamed", "42"], "ALTER COLUMN renamed SET DEFAULT 42"),
        ],
    ),
    "clustered": Profile(
        Definition(
            COLUMNS | {"serial": "BIGINT", "v": "VARIANT"},
            switched_on("enableVariantShredding", "checkpoint.writeStatsAsStruct")
            | supported("checkpointProtection")
            | {"delta.columnMapping.mode": "id"},
            cluster_by=("n", "d"),
            identity="serial",
        ),
        "checkpointProtection clustering columnMapping domainMetadata identityColumns variantShredding variantType",
    ),
    "append-only": Profile(
        Definition(
            COLUMNS,
            switched_on("appendOnly", "enableIcebergCompatV2")
            | supported("materializePartitionColumns")
            | {"delta.columnMapping.mode": "name"},
            partition_by=("d",),
        ),
        "appendOnly icebergCompatV2 materializePartitionColumns",
    ),
    "iceberg-v1": Profile(
        Definition(
            {name: kind for name, kind in COLUMNS.items() if name not in ("li", "ma")},
            switched_on("appendOnly", "enableIcebergCompatV1") | {"delta.columnMapping.mode": "id"},
        ),
        "icebergCompatV1",
    ),
}


def batch(start, count=24):
    rng = random.Random(start)
    columns = {name: pa.array(rng.choices([*pool, None], k=count), kind) for name, (_, kind, pool) in VALUES.items()}
    return pa.table({"id": range(start, start + count), **columns})


def batch_for(profile, start):
    return batch(start).select([name for name in COLUMNS if name in profile.definition.columns])


def feed(changes):
    rows = changes.drop_columns("_commit_timestamp").to_pylist()
    return sorted(rows, key=lambda row: (row["_commit_version"], row["id"], row["_change_type"]))


def on(profile, name):
    return profile.definition.properties.get(f"delta.{name}") == "true"


def read_by_all(path, spark, profile, changes_from=None):
    """Returns the rows, which every engine must read alike."""
    ours, theirs, tracked = Deltactl(path), Spark(path, spark), on(profile, "enableRowTracking")
    rows = ours.rows(row_tracking=tracked)
    assert by_id(theirs.rows(row_tracking=tracked)) == by_id(rows)
    assert theirs.history() == ours.history()
    if changes_from is not None and on(profile, "enableChangeDataFeed"):
        assert feed(theirs.changes(changes_from)) == feed(ours.changes(changes_from))
    if profile.delta_rs:
        assert by_id(ours.table.delta_rs_scan()) == by_id(rows)
    for name in {"_row_id", "serial"} & set(rows.column_names):
        assert len(set(rows[name].to_pylist()) - {None}) == len(rows), f"{name} repeats"
    return rows


def assert_twins(paths, spark, profile, changes_from=None):
    """The two tables went through the same steps, so they differ only in what an engine may choose."""
    left, right = (read_by_all(path, spark, profile, changes_from) for path in paths)
    names = [name for name in left.column_names if name not in ("serial", "_row_id", "_row_commit_version")]
    assert len(left) > 0
    assert by_id(left.select(names)) == by_id(right.select(names))


def begin(engine, profile):
    engine.create(profile.definition)
    engine.append(batch_for(profile, 0))
    if on(profile, "appendOnly"):
        return
    engine.delete("id % 7 = 1")
    variant = "v" in profile.definition.columns
    engine.update("v = parse_json(concat('{\"k\":', id, '}'))" if variant else "p = 'a b'", "id % 4 = 0")
    engine.merge(batch(18, 12), "t.id = s.id", MERGE)


def carry_on(engine, profile):
    engine.append(batch_for(profile, 100))
    if on(profile, "appendOnly"):
        with pytest.raises(Exception, match=r"(?i)append.?only"):
            engine.delete("id = 3")
    else:
        engine.delete("id % 10 = 3")
    before = set(engine.path.rglob("*.parquet"))
    engine.optimize()
    engine.vacuum()
    assert before - set(engine.path.rglob("*.parquet")), "vacuum deleted nothing"
    engine.checkpoint()
    keep_only_checkpoint(engine.path)


@pytest.mark.parametrize("name", PROFILES)
def test_each_engine_reads_and_continues_the_others_table(name, spark, tmp_path):
    profile, paths = PROFILES[name], (tmp_path / "ours", tmp_path / "sparks")
    ours, theirs = Deltactl(paths[0]), Spark(paths[1], spark)
    for engine in ours, theirs:
        begin(engine, profile)
    assert_twins(paths, spark, profile, changes_from=0)
    if on(profile, "enableChangeDataFeed"):
        assert feed(ours.changes(0)) == feed(Deltactl(theirs.path).changes(0))

    for engine in ours, theirs:
        for arguments, sql in profile.alterations:
            engine.alter(arguments, sql)
        engine.checkpoint()
        keep_only_checkpoint(engine.path)
    theirs.forget()
    for engine in Deltactl(theirs.path), Spark(ours.path, spark):
        carry_on(engine, profile)
    theirs.forget()
    assert_twins(paths, spark, profile)

    for path in paths:
        table = Deltactl(path).table
        features = table.json("describe")["protocol"]["writerFeatures"]
        assert set(profile.features.split()) <= {feature.removesuffix("-preview") for feature in features}
        assert table.attempt("doctor", "--deep").returncode == 0


def test_each_engine_skips_files_by_the_others_statistics(spark, tmp_path):
    ours, theirs = Deltactl(tmp_path / "ours"), Spark(tmp_path / "sparks", spark)
    for engine in ours, theirs:
        engine.create(Definition(COLUMNS, partition_by=("p",)))
        engine.append(batch(0, 200))
    for where in AT_THE_BOUNDS:
        want = ours.ids(where)
        assert want, where
        assert Spark(ours.path, spark).ids(where) == want, where
        assert Deltactl(theirs.path).ids(where) == want, where


def test_convert_replace_restore_and_clone(spark, tmp_path):
    # Spark takes each escaped byte of a directory name for a character, so these are ASCII.
    first = batch(0).select(["id", "n", "s"]).append_column("p", pa.array(["a b", "=/%:", None] * 8))
    profile = Profile(Definition(COLUMNS), "")
    ours, theirs = Deltactl(tmp_path / "ours"), Spark(tmp_path / "sparks", spark)
    for engine in ours, theirs:
        parquet.write_to_dataset(first, engine.path, partition_cols=["p"])
        engine.convert("p STRING")
        engine.replace(batch(20).select(first.column_names), "id >= 20")
        engine.clone(engine.path.with_suffix(".clone"))
    assert_twins([engine.path.with_suffix(".clone") for engine in (ours, theirs)], spark, profile)
    for engine in Deltactl(theirs.path), Spark(ours.path, spark):
        engine.restore(0)
        assert latest_version(engine.path) == 2
        assert by_id(read_by_all(engine.path, spark, profile)) == by_id(first)


ANCIENT_DAYS = ["0001-01-01", "0100-02-28", "0100-03-01", "0400-02-29", "1500-03-01", "1582-10-04", "1582-10-15"]


@pytest.mark.parametrize("stored_as", ["INT96", "TIMESTAMP_MICROS"])
def test_dates_in_sparks_legacy_calendar(spark, tmp_path, stored_as):
    days = ", ".join(f"({i}, '{day}')" for i, day in enumerate([*ANCIENT_DAYS, "2024-02-29"]))
    columns = "id, d::DATE d, (d || ' 23:59:59.5')::TIMESTAMP ts, array(d::DATE) li, d::TIMESTAMP_NTZ ntz"
    rows = spark.sql(f"SELECT {columns} FROM VALUES {days} AS t(id, d)")
    settings = {"datetimeRebaseModeInWrite": "LEGACY", "int96RebaseModeInWrite": "LEGACY"}
    settings["outputTimestampType"] = stored_as
    for name, value in settings.items():
        spark.conf.set(f"spark.sql.parquet.{name}", value)
    try:
        rows.coalesce(1).write.format("delta").save(str(tmp_path / "table"))
    finally:
        for name in settings:
            spark.conf.unset(f"spark.sql.parquet.{name}")
    ours, want = Deltactl(tmp_path / "table"), by_id(rows.toArrow())
    (file,) = ours.path.glob("*.parquet")
    assert b"org.apache.spark.legacyDateTime" in parquet.read_metadata(file).metadata
    assert by_id(ours.rows()) == want
    for i, day in enumerate(ANCIENT_DAYS):
        assert ours.ids(f"d = '{day}' AND ts = '{day} 23:59:59.5'") == [i]
    ours.delete(f"id = {len(ANCIENT_DAYS)}")
    assert by_id(spark.read.format("delta").load(str(ours.path)).toArrow()) == want[:-1]
