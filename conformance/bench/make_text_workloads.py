"""Generate the workloads of text_jobs.py. The values depend only on the seed and the scale."""

from __future__ import annotations

import argparse
import gzip
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from deltalake import DeltaTable, write_deltalake
from make_workloads import event_rows, random_source, scaled

CSV_ROWS = 2_000_000
JSON_ROWS = 1_000_000
EXPORT_ROWS = 6_000_000
SLICE_ROWS = 500_000

FIRST_NAMES = ["Ann", "Bob", "Chen", "Dmitri", "Eva", "Fatima", "José", "Łukasz", "Mei", "Noah", "Olu", "Zoë"]
LAST_NAMES = ["Smith", "Müller", "García", "Wang", "O'Brien", "Okafor", "Ivanova", "Sato", "Khan", "Rossi"]
NOTE_STARTS = ["leave at the door", "call first", "gift", "fragile, keep upright", 'the 12" model', "second floor"]
NOTE_ENDS = ["thanks", "before noon", "no substitutes", "ring twice", "invoice to follow"]
TAGS = ["new", "sale", "bulk", "gift", "express", "repeat"]


def pick(rng: np.random.Generator, words: list[str], count: int) -> pl.Series:
    return pl.Series(words).gather(rng.integers(0, len(words), count))


def orders(rows: int, note_break: str = " ") -> Iterator[pl.DataFrame]:
    """Yield slices of 16 columns: the events, and six more of text and numbers."""
    rng = random_source("orders")
    for first in range(0, rows, SLICE_ROWS):
        count = min(SLICE_ROWS, rows - first)
        events = pl.DataFrame(event_rows(rng, np.arange(first, first + count)))
        notes = pick(rng, NOTE_STARTS, count) + note_break + pick(rng, NOTE_ENDS, count)
        yield events.with_columns(
            name=pick(rng, FIRST_NAMES, count) + " " + pick(rng, LAST_NAMES, count),
            email=pl.format("user{}@example.com", "user_id"),
            latitude=rng.uniform(-90, 90, count).round(6),
            longitude=rng.uniform(-180, 180, count).round(6),
            balance=rng.integers(-50_000, 50_000, count),
            note=pl.when(pl.Series(rng.random(count) < 0.5)).then(notes),
        )


def write_csv(path: Path, slices: Iterator[pl.DataFrame]) -> None:
    with path.open("wb") as file:
        for index, rows in enumerate(slices):
            rows.write_csv(file, include_header=index == 0, datetime_format="%Y-%m-%dT%H:%M:%S%.6fZ")


def make_gzip(path: Path, _: float) -> None:
    with path.with_suffix("").open("rb") as plain, gzip.open(path, "wb", compresslevel=6) as packed:
        shutil.copyfileobj(plain, packed)


def make_json_lines(path: Path, scale: float) -> None:
    rng = random_source("orders.jsonl")
    with path.open("wb") as file:
        for rows in orders(scaled(JSON_ROWS, scale)):
            tags = pl.concat_list(pick(rng, TAGS, len(rows)).alias(str(i)) for i in range(3))
            rows.select(
                "id",
                pl.col("ts").dt.strftime("%Y-%m-%dT%H:%M:%S%.6fZ"),
                "event_type",
                "amount",
                user=pl.struct("user_id", "name", place=pl.struct("country", "latitude", "longitude")),
                tags=tags.list.head(pl.col("user_id") % 4),
            ).write_ndjson(file)


def make_empty_table(path: Path, _: float) -> None:
    DeltaTable.create(path, pa.schema(next(orders(1)).to_arrow().schema))


def make_table(path: Path, scale: float) -> None:
    for rows in orders(scaled(EXPORT_ROWS, scale)):
        write_deltalake(path, rows.to_arrow(), mode="append")


WORKLOADS: dict[str, Callable[[Path, float], None]] = {
    "orders.csv": lambda path, scale: write_csv(path, orders(scaled(CSV_ROWS, scale))),
    "orders.csv.gz": make_gzip,
    "orders-multiline.csv": lambda path, scale: write_csv(path, orders(scaled(CSV_ROWS, scale), "\n")),
    "orders.jsonl": make_json_lines,
    "orders-empty": make_empty_table,
    "orders": make_table,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Generate the workloads of the text jobs.")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="output directory")
    parser.add_argument("--scale", type=float, default=1.0, metavar="F", help="size multiplier")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for name, make in WORKLOADS.items():
        path = args.out / name
        if path.is_dir():
            shutil.rmtree(path)
        make(path, args.scale)
        print(f"wrote {path}", flush=True)


if __name__ == "__main__":
    main()
