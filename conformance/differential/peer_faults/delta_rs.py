"""The faults and limits of delta-rs."""

import re

from ..datatypes import all_types, is_comparable
from ..findings import Action, Finding
from ..model import COLUMN_MAPPING, COMMIT_TIMESTAMPS, ROW_TRACKING, TYPE_WIDENING
from ..predicates import In, constants
from ..steps import (
    SPARK,
    AddColumn,
    Append,
    Changes,
    Create,
    Delete,
    Edit,
    Merge,
    Operation,
    Optimize,
    Overwrite,
    Restore,
    Scan,
    SetProperty,
    Update,
    Write,
)
from ..values import Value, is_float_zero, value_at
from . import WRONG_ROWS, PeerFault, has_colon_in_path, has_nan_in_file_of_peer, in_empty_partition, only_rows, tested

WRITER_FEATURES = "(ClusteredTable|DomainMetadata|InCommitTimestamp|RowTracking)"


def needs_writer_feature(finding: Finding) -> bool:
    table = finding.after
    return bool(table.cluster_by) or table.has(ROW_TRACKING) or table.has(COMMIT_TIMESTAMPS)


def in_binary_partition(finding: Finding) -> bool:
    def spoiled(value: Value) -> bool:
        return isinstance(value, bytes) and re.fullmatch(rb"(\\u00[0-9A-F]{2})*", value) is not None

    return only_rows(finding, lambda row: any(spoiled(row.get(name)) for name in finding.after.partition_by))


def has_other_zero(finding: Finding) -> bool:
    """The bounds that we write hold both zeros, so only Spark's, a partition value or IN can be the excuse."""
    zero_tests = [condition for condition, _ in tested(finding) if 0.0 in constants(condition)]
    paths = [condition.path for condition in zero_tests]
    paths += [(finding.action.on,)] if isinstance(finding.action, Merge) else []
    if all(step.engine != SPARK for step in finding.steps):
        paths = [path for path in paths if path[0] in finding.after.partition_by]
    paths += [condition.path for condition in zero_tests if isinstance(condition, In)]
    return only_rows(finding, lambda row: any(is_float_zero(value_at(row, path)) for path in paths))


def joins_lists_with_null(finding: Finding) -> bool:
    lists = [condition for condition, _ in tested(finding) if isinstance(condition, In)]
    paths = [condition.path for condition in lists]
    return any(None in condition.values and paths.count(condition.path) > 1 for condition in lists)


def has_long_partition(finding: Finding) -> bool:
    def long(value: Value) -> bool:
        if isinstance(value, bytes):
            return len(value) > 30
        return isinstance(value, float) and value != 0 and not 1e-200 < abs(value) < 1e200

    return any(long(row[name]) for row in finding.after.rows for name in finding.after.partition_by)


FAULTS = [
    PeerFault(
        "type-widening",
        "It does not support the feature, and parses partition values for the widened type before it says so.",
        Action,
        r"features required: \[[^]]*TypeWidening|Failed to parse value '[-.\d]+' as '(timestamp|decimal)",
        lambda finding: finding.after.has(TYPE_WIDENING),
    ),
    PeerFault(
        "writer-features",
        "It does not write tables with clustering, row tracking or in-commit timestamps.",
        Operation,
        rf"Unsupported table features required: \[{WRITER_FEATURES}(, {WRITER_FEATURES})*\]",
        needs_writer_feature,
    ),
    PeerFault(
        "unknown-property",
        "It refuses the table properties that it does not know.",
        Create | SetProperty,
        r"Error parsing property 'delta\.(enable(InCommitTimestamps|RowTracking|TypeWidening)|feature\.\w+)'",
        lambda finding: True,
    ),
    PeerFault(
        "v2-checkpoint-protocol",
        "It panics on a protocol of its own making, which lists v2Checkpoint for readers alone.",
        Create | SetProperty,
        "also listed in writer features, but V2Checkpoint is not",
        lambda finding: finding.after.properties.get("delta.checkpointPolicy") == "v2",
    ),
    PeerFault(
        "column-mapping",
        "Under column mapping it refuses the change feed, schema changes and some other operations.",
        Operation | Changes,
        "Column mapping is not supported for|Schema evolution on column-mapped tables is not yet supported",
        lambda finding: finding.after.has(COLUMN_MAPPING),
    ),
    PeerFault(
        "nested-null-test",
        "An edit fails on IS NULL for a struct, array, map or variant, which it looks for among the statistics.",
        Delete | Update | Overwrite | Merge,
        "Predicate references unknown column",
        lambda finding: any(not is_comparable(kind) for _, kind in tested(finding)),
    ),
    PeerFault(
        "field-added-in-map",
        "It cannot read a file, even one of its own, that lacks a field of a struct inside a map.",
        Scan | Changes | Edit | Overwrite | Optimize,
        r"Cannot cast struct field '.*' from type .*Map\(",
        lambda finding: any(isinstance(step.operation, AddColumn) for step in finding.steps),
    ),
    PeerFault(
        "feed-of-null-partition",
        "Its change feed fails on a file that Spark has removed from a null partition.",
        Changes,
        r"column types must match schema types, expected \w+.* but found Null",
        lambda finding: finding.steps[-1].engine == SPARK and bool(finding.after.partition_by),
    ),
    PeerFault(
        "merged-schema-order",
        "Merging schemas moves the partition columns behind the table's others.",
        Append,
        "^wrong order of columns",
        lambda finding: finding.before.schema != finding.after.schema and bool(finding.after.partition_by),
    ),
    PeerFault(
        "merged-schema-variant",
        "Merging schemas turns a variant into a struct, or fails on the null count that is then not a struct's.",
        Append,
        r"^a variant has become a struct|whilst decoding field 'nullCount'.*expected \{ got \d"
        r"|Expected struct<metadata: long, value: long>, got Int64",
        lambda finding: "VARIANT" in all_types(finding.after.schema) and finding.before.schema != finding.after.schema,
    ),
    PeerFault(
        "nan-beyond-bounds",
        "It trusts bounds that leave out a NaN: it skips the row, or reads the file's only other value in its place.",
        Scan | Changes | Edit | Overwrite | Optimize,
        WRONG_ROWS,
        has_nan_in_file_of_peer,
    ),
    PeerFault(
        "signed-zero",
        "It tells -0.0 from 0.0 in IN and when it skips files, though its comparisons hold them equal.",
        Scan | Edit | Overwrite,
        WRONG_ROWS,
        has_other_zero,
    ),
    PeerFault(
        "null-in-joined-lists",
        "It joins two IN lists on one column as sets, and so forgets that NOT IN with a null is never true.",
        Scan | Edit | Overwrite,
        WRONG_ROWS,
        joins_lists_with_null,
    ),
    PeerFault(
        "empty-partition-value",
        "It writes an empty partition value and reads it back as empty. The protocol makes it null.",
        Scan | Changes | Write | Edit,
        WRONG_ROWS,
        in_empty_partition,
    ),
    PeerFault(
        "binary-partition-value",
        r"It writes each byte of a partition value as the six characters \u00XX, and reads those back.",
        Operation,
        WRONG_ROWS,
        in_binary_partition,
    ),
    PeerFault(
        "long-partition-directory",
        "A directory's name gets too long, as it spells a double without an exponent, and a byte in eight characters.",
        Operation,
        "File name too long",
        has_long_partition,
    ),
    PeerFault(
        "colon-in-partition-column",
        "It leaves the colon in the path a:b=1/, and then takes a: for a URL's scheme.",
        Action,
        "No suitable object store found for a:|selected file path 'a:b=.* is outside table root",
        has_colon_in_path,
    ),
    PeerFault(
        "zorder-dotted-name",
        "It takes a dot in a Z-order column's name for a path.",
        Optimize,
        r'Z-order column "a\.b": field "a"',
        lambda finding: "a.b" in finding.after.schema.fields,
    ),
    PeerFault(
        "restore-latest",
        "It refuses to restore the latest version.",
        Restore,
        r"Version to restore (\d+) should be less then last available version \1\.",
        lambda finding: True,
    ),
]
