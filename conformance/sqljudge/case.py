"""What is asked of both engines."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Projection:
    """An expression over some rows. Those with the same source can share a statement."""

    expression: str
    source: str


def statement_of(projections: Sequence[Projection]) -> str:
    items = ", ".join(f"{p.expression} AS c{i}" for i, p in enumerate(projections))
    return f"SELECT id, {items} FROM {projections[0].source}"


@dataclass(frozen=True)
class Case:
    seed: int
    sql: str
    features: frozenset[str]  # the forms that it is made of
    ordered_by: tuple[int, ...] = ()  # the columns whose sequence is fixed
    projection: Projection | None = None

    @property
    def kind(self) -> str:
        return "expression" if self.projection else "query"
