"""A record index on a table that delta-rs writes and compacts too. INDEX_SEEDS=50 plays more games."""

import os
import random
import uuid

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from harness import Table

SCHEMA = pa.schema([("id", pa.string()), ("n", pa.int64())])
STEPS = [
    "append",
    "our append",
    "compact",
    "delete",
    "our delete",
    "merge",
    "our merge",
    "index",
    "vacuum",
    "overwrite",
]


class Game:
    """Both engines change a table, and a dictionary says what it must hold."""

    def __init__(self, table: Table, seed: int) -> None:
        self.table, self.chance = table, random.Random(seed)
        self.model: dict[str, int] = {}
        self.seen: list[str] = []

    def rows(self, new: int, old: int = 0) -> pa.Table:
        keys = [str(uuid.UUID(int=self.chance.getrandbits(128))) for _ in range(new)]
        self.seen += keys
        keys += self.chance.sample(sorted(self.model), old)
        made = {key: self.chance.randrange(1000) for key in keys}
        self.model |= made
        return pa.table([list(made), list(made.values())], schema=SCHEMA)

    def stream(self, new: int, old: int = 0) -> bytes:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, SCHEMA) as writer:
            writer.write_table(self.rows(new, old))
        return bytes(sink.getvalue())

    def pick(self, count: int) -> tuple[list[str], str]:
        keys = self.chance.sample(self.seen, count)
        return keys, "id IN (" + ", ".join(f"'{key}'" for key in keys) + ")"

    def delete(self) -> str:
        keys, where = self.pick(3)
        self.model = {key: n for key, n in self.model.items() if key not in keys}
        return where

    def play(self, step: str) -> None:
        table = self.table
        match step:
            case "append":
                table.delta_rs_append(self.rows(30))
            case "our append":
                table.run("append", "-", "--input-format", "arrow", stdin=self.stream(30))
            case "compact":
                table.delta_rs().optimize.compact()
            case "delete":
                table.delta_rs().delete(self.delete())
            case "our delete":
                table.run("delete", "--where", self.delete())
            case "merge":
                merger = table.delta_rs().merge(self.rows(3, 3), "t.id = s.id", source_alias="s", target_alias="t")
                merger.when_matched_update_all().when_not_matched_insert_all().execute()
            case "our merge":
                table.run("merge", "-", "--input-format", "arrow", "--on", "id", stdin=self.stream(3, 3))
            case "index":
                table.run("index create", "id")
            case "vacuum":
                table.delta_rs().create_checkpoint()
                table.delta_rs().vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
            case "overwrite":
                self.model = {}
                write_deltalake(table.url, self.rows(30), mode="overwrite", storage_options=table.storage_options)


def pairs(rows: pa.Table) -> list[tuple[str, int]]:
    return sorted((row["id"], row["n"]) for row in rows.to_pylist())


@pytest.mark.parametrize("seed", range(int(os.environ.get("INDEX_SEEDS", "1"))))
def test_results_are_the_same_with_and_without_the_index(table: Table, seed: int) -> None:
    game = Game(table, seed)
    for step in ["append", "append", "append", "index"]:
        game.play(step)
    for step in game.chance.sample(STEPS + STEPS[:3], len(STEPS) + 3):
        game.play(step)
        keys, where = game.pick(25)
        want = sorted((key, game.model[key]) for key in keys if key in game.model)
        assert pairs(table.scan("--where", where)) == want, step
        # No index can judge an expression.
        assert pairs(table.scan("--where", where.replace("id", "lower(id)", 1))) == want, step
    assert pairs(table.delta_rs_scan()) == sorted(game.model.items())

    # The index has outlasted the checkpoints and vacuums of delta-rs, and is in use.
    for step in ["append", "our append", "vacuum"]:
        game.play(step)
    report = table.json("scan", "--where", "id = '80000000'", "--explain")
    assert report["numFilesSkippedByIndex"] == report["numFilesAfterStats"] >= 2
