"""What a case consists of: a table's definition, and the steps that engines take on it."""

from dataclasses import dataclass, field

from .datatypes import ColumnPath, DataType, Struct
from .predicates import Predicate
from .values import Row, Value

OURS = "deltactl"
DELTA_RS = "delta-rs"
SPARK = "spark"


@dataclass(frozen=True)
class Create:
    schema: Struct
    partition_by: list[str] = field(default_factory=list)
    cluster_by: list[str] = field(default_factory=list)
    properties: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Append:
    rows: list[Row]
    new_columns: dict[str, DataType] = field(default_factory=dict)
    """Added by merging schemas."""


@dataclass(frozen=True)
class Overwrite:
    rows: list[Row]
    where: Predicate | None = None


@dataclass(frozen=True)
class OverwritePartitions:
    rows: list[Row]


@dataclass(frozen=True)
class Delete:
    where: Predicate


@dataclass(frozen=True)
class Update:
    path: ColumnPath
    value: Value
    where: Predicate


@dataclass(frozen=True)
class Merge:
    """Joins on the equality of one column. The predicates are on the table's row."""

    on: str
    rows: list[Row]
    delete_matched: Predicate | None = None
    update_matched: bool = False
    insert: bool = False
    delete_unmatched: Predicate | None = None


@dataclass(frozen=True)
class Change:
    row: Row
    sequence: int
    deletes: bool = False


@dataclass(frozen=True)
class Capture:
    changes: list[Change]
    """In the order of their arrival."""


@dataclass(frozen=True)
class AddColumn:
    path: ColumnPath
    kind: DataType


@dataclass(frozen=True)
class RenameColumn:
    path: ColumnPath
    name: str


@dataclass(frozen=True)
class DropColumn:
    path: ColumnPath


@dataclass(frozen=True)
class Widen:
    path: ColumnPath
    kind: DataType


@dataclass(frozen=True)
class SetProperty:
    key: str
    value: str


@dataclass(frozen=True)
class Optimize:
    zorder_by: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Checkpoint:
    drop_log: bool = False
    """Deletes the earlier log, so that every reader depends on this checkpoint."""


@dataclass(frozen=True)
class Vacuum:
    pass


@dataclass(frozen=True)
class Restore:
    steps_back: int


Write = Append | Overwrite | OverwritePartitions
Edit = Delete | Update | Merge
Alteration = AddColumn | RenameColumn | DropColumn | Widen | SetProperty
Operation = Create | Write | Edit | Capture | Alteration | Optimize | Checkpoint | Vacuum | Restore


@dataclass(frozen=True)
class Scan:
    where: Predicate | None = None
    steps_back: int = 0


@dataclass(frozen=True)
class Changes:
    """The change feed of the last step."""


@dataclass(frozen=True)
class Step:
    engine: str
    operation: Operation
    scans: list[Scan] = field(default_factory=list)
    """Made by every engine afterwards, besides a scan of the whole table."""


Case = list[Step]
"""The first step creates the table."""
