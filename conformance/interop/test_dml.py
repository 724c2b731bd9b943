"""Random appends, deletes, updates and merges through deltactl, read by delta-rs and held to a model."""

import json
import random
from collections import Counter

import pyarrow as pa
import pytest
from harness import by_id

ROUNDS = 3
COLUMNS = ("id", "part", "n")
# delta-rs 1.6.6 cannot read a change feed, even its own, from partitions whose paths need escaping.
PARTS = ["a", "b", "c", None]
CDC_CLAUSES = [
    "MATCHED AND s.op = 'd' THEN DELETE",
    "MATCHED AND s.n > t.n THEN UPDATE SET n = s.n - t.n",
    "NOT MATCHED AND s.op <> 'd' THEN INSERT *",
    "NOT MATCHED BY SOURCE AND t.n < 5 THEN DELETE",
]


class Run:
    """Applies each operation to a table, and to a dictionary of rows by id."""

    def __init__(self, table, seed):
        self.table, self.random = table, random.Random(seed)
        self.rows, self.next_id = {}, 0

    def row(self, key):
        n = None if self.random.random() < 0.15 else self.random.randrange(100)
        return {"id": key, "part": self.random.choice(PARTS), "n": n}

    def new_rows(self, count):
        self.next_id += count
        return [self.row(key) for key in range(self.next_id - count, self.next_id)]

    def mixed_rows(self):
        return [self.row(key) for key in self.random.sample(sorted(self.rows), 8)] + self.new_rows(5)

    def feed(self, command, rows, *args):
        return self.table.json(command, "-", *args, stdin="\n".join(map(json.dumps, rows)).encode())

    def append(self):
        rows = self.new_rows(40)
        self.rows |= {row["id"]: row for row in rows}
        return self.feed("append", rows)

    def delete(self):
        rest = self.random.randrange(7)
        self.rows = {key: row for key, row in self.rows.items() if row["n"] is None or row["n"] % 7 != rest}
        return self.table.json("delete", "--where", f"n % 7 = {rest}")

    def update(self):
        rest = self.random.randrange(5)
        for key, row in self.rows.items():
            if key % 5 == rest:
                self.rows[key] = row | {"part": "a", "n": (row["n"] or 0) + 1}
        return self.table.json("update", "--set=part='a'", "--set=n=coalesce(n, 0) + 1", f"--where=id % 5 = {rest}")

    def upsert(self):
        rows = self.mixed_rows()
        self.rows |= {row["id"]: row for row in rows}
        return self.feed("merge", rows, "--on", "id")

    def merge(self):
        source = {row["id"]: row for row in self.mixed_rows()}
        ops = {key: self.random.choice("duu") for key in source}
        for key in self.rows.keys() | source.keys():
            old, new = self.rows.get(key), source.get(key)
            if new is None:
                if old["n"] is not None and old["n"] < 5:
                    del self.rows[key]
            elif ops[key] == "d":
                self.rows.pop(key, None)
            elif old is None:
                self.rows[key] = new
            elif None not in (old["n"], new["n"]) and new["n"] > old["n"]:
                self.rows[key] = old | {"n": new["n"] - old["n"]}
        rows = [row | {"op": ops[key]} for key, row in source.items()]
        return self.feed("merge", rows, "--on", "t.id = s.id", *(f"--when={clause}" for clause in CDC_CLAUSES))

    def replace(self):
        rows = [row | {"part": "b"} for row in self.new_rows(6)]
        self.rows = {key: row for key, row in self.rows.items() if row["part"] != "b"}
        self.rows |= {row["id"]: row for row in rows}
        return self.feed("overwrite", rows, "--where", "part = 'b'")


def changes(feed):
    return Counter((row["_commit_version"], row["_change_type"], *map(row.get, COLUMNS)) for row in feed.to_pylist())


def drops_masked_file(table, version):
    """Without change files, delta-rs 1.6.6 gives such a file's masked rows as its deletes, not its live ones."""
    with table.files.open_input_stream(f"_delta_log/{version:020}.json") as commit:
        actions = [json.loads(line) for line in commit.read().splitlines()]
    masked = any(action.get("remove", {}).get("deletionVector") for action in actions)
    return masked and not any("cdc" in action for action in actions)


@pytest.mark.parametrize("table", ["disk"], indirect=True)
@pytest.mark.parametrize("partitioned", [False, True], ids=["flat", "partitioned"])
@pytest.mark.parametrize("vectors", [False, True], ids=["rewrites", "vectors"])
def test_delta_rs_reads_the_models_rows_and_our_changes(table, vectors, partitioned):
    table.run(
        "create",
        "--schema=id BIGINT, part STRING, n INT",
        "--property=delta.enableChangeDataFeed=true",
        f"--property=delta.enableDeletionVectors={str(vectors).lower()}",
        *(["--partition-by=part"] if partitioned else []),
    )
    run = Run(table, seed=2 * vectors + partitioned)
    steps = [run.append, run.delete, run.update, run.upsert, run.merge, run.replace] * ROUNDS
    run.random.shuffle(steps)
    versions, masked = {}, 0
    for step in [run.append, *steps]:
        result = step()
        rows = [run.rows[key] for key in sorted(run.rows)]
        assert versions.setdefault(result["version"], rows) == rows
        masked += result.get("numMaskedFiles", 0)
    assert (masked > 0) == vectors

    ours = changes(pa.ipc.open_stream(table.run("changes", "--from", 0, "--format", "arrow")).read_all())
    theirs = changes(pa.table(table.delta_rs().load_cdf(starting_version=0).read_all()))
    misread = {(version, "delete") for version in versions if drops_masked_file(table, version)}
    assert [change for change in (ours - theirs) + (theirs - ours) if change[:2] not in misread] == []

    replayed = Counter()
    for version, rows in versions.items():
        assert by_id(table.delta_rs_scan(version)) == rows, f"version {version}"
        assert by_id(table.scan("--version", version)) == rows, f"version {version}"
        for (committed, kind, *row), count in ours.items():
            if committed == version:
                replayed[tuple(row)] += count if kind in ("insert", "update_postimage") else -count
        assert replayed == Counter(tuple(map(row.get, COLUMNS)) for row in rows), f"version {version}"
