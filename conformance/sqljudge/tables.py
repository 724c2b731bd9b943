"""The tables that cases read. We get them as Delta tables, and Spark gets their live rows."""

import hashlib
import subprocess
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from sqljudge.values import DOMAINS, QUERY_DOMAINS, Domain

EDGE_TABLE = "e"
# Its rows below the first number have ordinary values, on which few operations fail.
ORDINARY_ROWS, EDGE_ROWS = 10, 34
QUERY_COLUMNS = {
    "k": "int", "n": "int", "x": "extreme", "m": "dec", "f": "double",
    "s": "str", "d": "date", "ts": "ts", "p": "bool", "l": "ints",
}  # fmt: skip
FILES = 3


@dataclass(frozen=True)
class Table:
    """Its first column is id, which is unique."""

    domains: dict[str, Domain]
    written: pa.Table
    flags: tuple[str, ...] = ()
    deleted: tuple[int, ...] = ()

    @property
    def schema(self) -> str:
        return ", ".join(["id INT", *(f"{name} {domain.sql}" for name, domain in self.domains.items())])

    @property
    def live(self) -> pa.Table:
        kept = [row for row in range(len(self.written)) if row not in self.deleted]
        return self.written.take(pa.array(kept, pa.int32()))


def rows_of(domains: dict[str, Domain], columns: dict[str, list[Any]], count: int) -> pa.Table:
    arrays = {name: pa.array(columns[name], domain.arrow) for name, domain in domains.items()}
    return pa.table({"id": pa.array(range(count), pa.int32())} | arrays)


def edge_table() -> Table:
    """Has two columns of each type, such as int1 and int2. Each has every edge value, and nulls."""
    domains = {f"{name}{number}": domain for name, domain in DOMAINS.items() for number in (1, 2)}
    columns = {}
    for name, domain in domains.items():
        rng, rare = Random(name), [*domain.edges, None, None]
        rare += rng.choices(domain.edges + domain.ordinary, k=EDGE_ROWS - ORDINARY_ROWS - len(rare))
        usual = [None, *rng.choices(domain.ordinary, k=ORDINARY_ROWS - 1)]
        columns[name] = rng.sample(usual, len(usual)) + rng.sample(rare, len(rare))
    return Table(domains, rows_of(domains, columns, EDGE_ROWS))


def query_table(count: int, flags: tuple[str, ...] = (), deleted: tuple[int, ...] = ()) -> Table:
    """Every fifth row repeats the one before, but for its id."""
    domains, rng = {name: QUERY_DOMAINS[kind] for name, kind in QUERY_COLUMNS.items()}, Random(count)
    columns = {}
    for name, domain in domains.items():
        drawn = rng.choices(domain.ordinary * 2 + domain.edges + [None] * 3, k=count)
        columns[name] = [drawn[row - 1 if row % 5 == 4 else row] for row in range(count)]
    return Table(domains, rows_of(domains, columns, count), flags, deleted)


TABLES = {
    EDGE_TABLE: edge_table(),
    "parted": query_table(16, ("--partition-by=k",)),
    "masked": query_table(18, ("--property=delta.enableDeletionVectors=true",), deleted=(0, 7, 8, 17)),
    "few": query_table(6),
    "vacant": query_table(0),
}


def digest() -> str:
    text = repr([(name, table.schema, table.live.to_pylist()) for name, table in TABLES.items()])
    return hashlib.sha256(text.encode()).hexdigest()


def write_tables(deltactl: str, folder: Path) -> dict[str, str]:
    def run(*arguments: str | Path) -> None:
        subprocess.run([deltactl, *arguments], check=True, stdout=subprocess.DEVNULL)

    staged = folder / "rows.parquet"
    for name, table in TABLES.items():
        run("create", folder / name, "--schema", table.schema, *table.flags)
        count = len(table.written)
        for part in range(FILES if count else 0):
            parquet.write_table(table.written[count * part // FILES : count * (part + 1) // FILES], staged)
            run("append", folder / name, staged)
        if table.deleted:
            run("delete", folder / name, f"--where=id IN {table.deleted}")
    return {name: str(folder / name) for name in TABLES}
