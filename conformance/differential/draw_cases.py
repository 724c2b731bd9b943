"""Draws a whole case from a seed."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from random import Random

from .capture import draw_capture
from .datatypes import ColumnPath, DataType, InvalidCaseError, Struct, is_comparable, struct_at, walk, wider_types
from .draw_values import draw_fields, draw_name, draw_present, draw_type, draw_value
from .model import (
    CHANGE_FEED,
    COLUMN_MAPPING,
    COMMIT_TIMESTAMPS,
    DELETION_VECTORS,
    INDEXED_COLUMNS,
    ROW_TRACKING,
    TYPE_FEATURES,
    TYPE_WIDENING,
    apply,
)
from .predicates import COMPARISONS, NULL_SAFE_EQUALS, Compare, In, IsNull, Join, Not, Predicate, StartsWith, matching
from .steps import (
    SPARK,
    AddColumn,
    Append,
    Case,
    Checkpoint,
    Create,
    Delete,
    DropColumn,
    Merge,
    Operation,
    Optimize,
    Overwrite,
    OverwritePartitions,
    RenameColumn,
    Restore,
    Revert,
    Scan,
    SetProperty,
    Step,
    Update,
    Vacuum,
    Widen,
)
from .values import KEY, Row, Value, value_at

STEPS = range(5, 9)
"""The first makes the table. An empty table gets an append."""
COMMON_SETTINGS = [
    (CHANGE_FEED, "true"),
    (DELETION_VECTORS, "true"),
    ("delta.checkpointInterval", "2"),
    ("delta.checkpointPolicy", "v2"),
    ("delta.checkpoint.writeStatsAsStruct", "true"),
    ("delta.checkpoint.writeStatsAsJson", "false"),
    (INDEXED_COLUMNS, "2"),
    ("delta.randomizeFilePrefixes", "true"),
]
RARER_SETTINGS = [
    (COLUMN_MAPPING, "name"),
    (TYPE_WIDENING, "true"),
    (ROW_TRACKING, "true"),
    (COMMIT_TIMESTAMPS, "true"),
    *((feature, "supported") for feature in TYPE_FEATURES.values()),
]
"""These shut delta-rs out of some turns, so most of its tables do without."""

Abilities = Mapping[str, Callable[[Operation], bool]]
"""For each engine, whether it has a call for an operation."""


def draw_case(seed: int, abilities: Abilities) -> Case:
    return Drawing(Random(seed), abilities).case()


class Drawing:
    def __init__(self, rng: Random, abilities: Abilities) -> None:
        self.rng, self.abilities = rng, abilities
        self.last_key = 0
        self.all_features = rng.random() < (0.75 if SPARK in abilities else 0.4)
        self.creation = self.create()
        self.state = apply(None, self.creation)

    def case(self) -> Case:
        steps = [Step(self.engine(self.creation), self.creation)]
        weights: dict[Callable[[], Operation], int] = {
            self.append: 5,
            self.overwrite: 2,
            lambda: OverwritePartitions(self.rows()): 1,
            lambda: Delete(self.predicate()): 4,
            self.update: 4,
            self.merge: 5,
            lambda: draw_capture(self.rng, self.state, self.rows, self.state.has(ROW_TRACKING)): 10,
            self.add_column: 2,
            self.rename_column: 4,
            lambda: DropColumn(self.field()): 3,
            self.widen: 8,
            lambda: SetProperty(*self.rng.choice(COMMON_SETTINGS + RARER_SETTINGS * self.all_features)): 1,
            lambda: Optimize(self.columns(self.state.schema, self.rng.randrange(3))): 4,
            lambda: Checkpoint(drop_log=self.chance(0.6)): 3,
            Vacuum: 1,
            lambda: Restore(self.rng.randint(1, 3)): 3,
            lambda: Revert(self.rng.choice([0, 1, 1, 2, 2, 3])): 12,
        }
        length = self.rng.choice(STEPS)
        while len(steps) < length:
            [draw] = self.rng.choices(list(weights), list(weights.values())) if self.state.rows else [self.append]
            with suppress(InvalidCaseError):
                steps.append(self.step(draw))
        return steps

    def step(self, draw: Callable[[], Operation]) -> Step:
        operation = draw()
        engine = self.engine(operation)
        self.state = apply(self.state, operation, engine)
        scans = [Scan(self.predicate())]
        if self.state.depth() and self.chance(0.1):
            scans.append(Scan(steps_back=self.rng.randint(1, self.state.depth())))
        return Step(engine, operation, scans)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def engine(self, operation: Operation) -> str:
        return self.rng.choice([name for name, offers in self.abilities.items() if offers(operation)])

    def create(self) -> Create:
        properties = dict(setting for setting in COMMON_SETTINGS if self.chance(0.25))
        if self.all_features:
            properties |= dict(setting for setting in [*RARER_SETTINGS, COMMON_SETTINGS[1]] if self.chance(0.4))
            if self.chance(0.2):
                properties[COLUMN_MAPPING] = "id"
        drawn = draw_fields(self.rng, self.rng.randint(1, 4), COLUMN_MAPPING in properties)
        layout = self.columns(Struct(drawn), self.rng.choice([0, 0, 0, 1, 1, 2]))
        fields = list(drawn.items())
        fields.insert(self.rng.randint(0, len(fields)), (KEY, "BIGINT"))
        schema = Struct(dict(fields))
        if self.all_features and self.chance(0.25):
            plain = apply(None, Create(schema, properties=properties))
            return Create(schema, cluster_by=list(filter(plain.has_bounds, layout)), properties=properties)
        return Create(schema, partition_by=layout, properties=properties)

    def columns(self, schema: Struct, most: int) -> list[str]:
        names = [name for name, kind in schema.fields.items() if is_comparable(kind)]
        return self.rng.sample(names, min(most, len(names)))

    def field(self) -> ColumnPath:
        return self.rng.choice([path for path, _ in walk(self.state.schema)])

    def reachable(self) -> tuple[ColumnPath, DataType]:
        """Returns a column that an expression can name."""
        return self.rng.choice(list(walk(self.state.schema, collections=False)))

    def value(self, path: ColumnPath, kind: DataType) -> Value:
        value = draw_value(self.rng, kind)
        if path[0] in self.state.partition_by and isinstance(value, bytes):
            # The log holds a partition value as text.
            return value.decode(errors="ignore").encode()
        return value

    def constant(self, path: ColumnPath, kind: DataType) -> Value:
        """Prefers a value that the table holds, as each is at or near the bounds of a small file."""
        held = [value for row in self.state.rows if (value := value_at(row, path)) is not None]
        return self.rng.choice(held) if held and self.chance(0.75) else draw_present(self.rng, kind)

    def predicate(self, depth: int = 0) -> Predicate:
        if depth < 2 and self.chance(0.25):
            return Join(self.predicate(depth + 1), self.rng.choice(["AND", "OR"]), self.predicate(depth + 1))
        if depth < 2 and self.chance(0.15):
            return Not(self.predicate(depth + 1))
        path, kind = self.reachable()
        if path == (KEY,):
            path, kind = self.reachable()
        if not is_comparable(kind) or self.chance(0.1):
            return IsNull(path) if self.chance(0.5) else Not(IsNull(path))
        if kind == "STRING" and self.chance(0.2):
            return StartsWith(path, self.constant(path, kind)[: self.rng.choice([1, 2, 32, 33])])
        if self.chance(0.15):
            return In(path, [self.constant(path, kind) if self.chance(0.9) else None for _ in range(3)])
        return Compare(path, self.rng.choice([*COMPARISONS, "=", NULL_SAFE_EQUALS]), self.constant(path, kind))

    def rows(self, more_columns: Mapping[str, DataType] | None = None) -> list[Row]:
        fields = {**self.state.schema.fields, **(more_columns or {})}
        keys = range(self.last_key + 1, self.last_key + 1 + self.rng.randint(1, 5))
        self.last_key = keys[-1]
        rows = [{name: self.value((name,), kind) for name, kind in fields.items()} | {KEY: key} for key in keys]
        # Rows must share partitions for a file to hold several.
        for row in rows:
            if self.chance(0.5):
                neighbour = self.rng.choice(self.state.rows + rows)
                row |= {name: neighbour[name] for name in self.state.partition_by}
        return rows

    def new_field(self, parent: ColumnPath) -> tuple[str, DataType]:
        mapped = self.state.has(COLUMN_MAPPING)
        taken = struct_at(self.state.schema, parent).fields
        return draw_name(self.rng, taken, mapped), draw_type(self.rng, mapped, depth=1)

    def append(self) -> Append:
        new_columns = dict([self.new_field(())]) if self.chance(0.12) else {}
        return Append(self.rows(new_columns), new_columns)

    def overwrite(self) -> Overwrite:
        where = self.predicate() if self.chance(0.7) else None
        return Overwrite(matching(where, self.state.schema, self.rows() + self.rows()), where)

    def update(self) -> Update:
        path, kind = self.reachable()
        return Update(path, self.value(path, kind) if is_comparable(kind) else None, self.predicate())

    def merge(self) -> Merge:
        [on] = [KEY] if self.chance(0.3) else self.columns(self.state.schema, 1)
        rows = self.rows()
        for row, partner in zip(rows, self.rng.sample(self.state.rows, len(self.state.rows)), strict=False):
            if self.chance(0.6):
                row[on] = partner[on]
        return Merge(
            on,
            list({row[on]: row for row in rows}.values()),
            delete_matched=self.predicate() if self.chance(0.3) else None,
            update_matched=self.chance(0.75),
            insert=self.chance(0.75),
            delete_unmatched=self.predicate() if self.chance(0.2) else None,
        )

    def add_column(self) -> AddColumn:
        parent = self.rng.choice([(), *(path for path, kind in walk(self.state.schema) if isinstance(kind, Struct))])
        name, kind = self.new_field(parent)
        return AddColumn((*parent, name), kind)

    def rename_column(self) -> RenameColumn:
        path = self.field()
        return RenameColumn(path, self.new_field(path[:-1])[0])

    def widen(self) -> Widen:
        path, kind = self.rng.choice(list(walk(self.state.schema)))
        return Widen(path, self.rng.choice(wider_types(kind) or [kind]))
