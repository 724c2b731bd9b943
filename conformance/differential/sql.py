"""Predicates and constants as SQL."""

from datetime import date
from decimal import Decimal

from .datatypes import DataType, Struct, ddl, quoted, type_at
from .predicates import NULL_SAFE_EQUALS, Compare, In, IsNull, Join, Not, Predicate, StartsWith, typed_constants
from .steps import Merge
from .values import KEY, Value, conform


class SparkSql:
    """The dialect of Spark and deltactl."""

    null_safe_equals = NULL_SAFE_EQUALS

    def __init__(self, schema: Struct) -> None:
        self.schema = schema

    def column(self, *path: str) -> str:
        return quoted(*path)

    def text(self, text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"

    def cast(self, text: str, kind: DataType) -> str:
        return f"CAST({text} AS {ddl(kind)})"

    def integer(self, whole: int, kind: DataType) -> str:
        return str(whole)

    def constant(self, kind: DataType, value: Value) -> str:
        match conform(kind, value):
            case None:
                return "NULL"
            case bool(truth):
                return str(truth).lower()
            case str(text):
                return self.text(text)
            case bytes(octets):
                return f"X'{octets.hex()}'"
            case float(number):
                return self.cast(self.text(repr(number).replace("nan", "NaN")), kind)
            case Decimal() as exact:
                return self.cast(self.text(f"{exact:f}"), kind)
            case date() as moment:
                return self.cast(self.text(str(moment)), kind)
            case whole:
                return self.integer(whole, kind)

    def predicate(self, predicate: Predicate, alias: str = "") -> str:
        match predicate:
            case Not(operand):
                return f"NOT ({self.predicate(operand, alias)})"
            case Join(left, word, right):
                return f"({self.predicate(left, alias)}) {word} ({self.predicate(right, alias)})"
        column = (f"{alias}." if alias else "") + self.column(*predicate.path)
        kind = type_at(self.schema, predicate.path)
        constants = ", ".join(self.constant(kind, value) for value in typed_constants(predicate, self.schema))
        match predicate:
            case IsNull():
                return f"{column} IS NULL"
            case In():
                return f"{column} IN ({constants})"
            case StartsWith(_, prefix):
                pattern = prefix.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_") + "%"
                return f"{column} LIKE {self.text(pattern)}"
            case Compare(_, comparison, _):
                return f"{column} {self.null_safe_equals if comparison == NULL_SAFE_EQUALS else comparison} {constants}"

    def join(self, merge: Merge) -> str:
        return f"t.{self.column(merge.on)} = s.{self.column(merge.on)}"

    def assignments(self) -> dict[str, str]:
        """Takes every column but the key from the source."""
        return {self.column(name): f"s.{self.column(name)}" for name in self.schema.fields if name != KEY}

    def clauses(self, merge: Merge) -> list[str]:
        clauses = []
        if merge.delete_matched:
            clauses.append(f"MATCHED AND {self.predicate(merge.delete_matched, 't')} THEN DELETE")
        if merge.update_matched:
            listed = ", ".join(f"t.{column} = {source}" for column, source in self.assignments().items())
            clauses.append(f"MATCHED THEN UPDATE SET {'*' if merge.on == KEY else listed}")
        if merge.insert:
            clauses.append("NOT MATCHED THEN INSERT *")
        if merge.delete_unmatched:
            clauses.append(f"NOT MATCHED BY SOURCE AND {self.predicate(merge.delete_unmatched, 't')} THEN DELETE")
        return clauses

    def columns(self) -> str:
        """Returns the schema, as CREATE TABLE lists it."""
        fields = self.schema.fields.items()
        return ", ".join(f"{quoted(name)} {ddl(kind)}{' NOT NULL' if name == KEY else ''}" for name, kind in fields)


class DataFusionSql(SparkSql):
    """The dialect of delta-rs."""

    null_safe_equals = "IS NOT DISTINCT FROM"

    def column(self, *path: str) -> str:
        return '"' + path[0].replace('"', '""') + '"' + "".join(f"[{self.text(name)}]" for name in path[1:])

    def text(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def integer(self, whole: int, kind: DataType) -> str:
        return self.cast(self.text(str(whole)), kind)

    def cast(self, text: str, kind: DataType) -> str:
        if kind in ("TIMESTAMP", "TIMESTAMP_NTZ"):
            zone = 'Some("UTC")' if kind == "TIMESTAMP" else "None"
            return f"arrow_cast({text}, 'Timestamp(Microsecond, {zone})')"
        return super().cast(text, kind)
