"""The faults and limits of Spark."""

from datetime import date

from ..datatypes import walk
from ..findings import Action
from ..steps import Changes, Edit, Operation, Overwrite, Scan, Write
from ..values import Row, scalars
from . import WRONG_ROWS, PeerFault, has_colon_in_path, has_nan_in_file_of_peer, in_empty_partition, only_rows


def has_skipped_day(row: Row) -> bool:
    return any(isinstance(value, date) and "1582-10-05" <= str(value) < "1582-10-15" for value in scalars(row))


FAULTS = [
    PeerFault(
        "backtick-in-name",
        "Some commands quote a column's name without doubling the backticks in it, and then cannot parse it.",
        Operation,
        r"INVALID_ATTRIBUTE_NAME_SYNTAX.*tick",
        lambda finding: any("`" in path[-1] for path, _ in walk(finding.after.schema)),
    ),
    PeerFault(
        "change-feed-calendar",
        "Its change feed passes through the hybrid calendar, which moves 5 to 14 October 1582 to the 15th.",
        Changes,
        WRONG_ROWS,
        lambda finding: only_rows(finding, has_skipped_day),
    ),
    PeerFault(
        "filter-calendar",
        "A filter that it pushes into a Parquet file moves 5 to 14 October 1582 to the 15th. "
        "Its own files suffer too, unless they hold INT96.",
        Scan,
        WRONG_ROWS,
        lambda finding: "datetime(1582, 10, " in repr(finding.action) and only_rows(finding, has_skipped_day),
    ),
    PeerFault(
        "reads-empty-partition-value",
        "It reads the empty partition value that delta-rs writes as empty. The protocol makes it null.",
        Scan | Changes | Write | Edit,
        WRONG_ROWS,
        in_empty_partition,
    ),
    PeerFault(
        "skips-nan",
        "It skips a NaN by bounds that leave it out, as those of delta-rs do.",
        Scan | Edit | Overwrite,
        WRONG_ROWS,
        has_nan_in_file_of_peer,
    ),
    PeerFault(
        "path-like-url",
        "It fails on the path a:b=1/ that delta-rs writes, which is not a relative URI.",
        Action,
        r'CanonicalPathFunction.*"java\.net\.URI\.getPath\(\)" is null',
        has_colon_in_path,
    ),
]
