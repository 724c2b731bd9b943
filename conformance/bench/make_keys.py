"""Generate the workload of the record index: random UUIDs in many files, which statistics cannot tell apart."""

import argparse
import json
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable, Schema
from deltalake.transaction import AddAction, RemoveAction
from make_workloads import START_MILLIS, random_source, scaled

FILES = 2_000
ROWS_PER_FILE = 25_000
SCHEMA = pa.schema([("id", pa.string()), ("n", pa.int64()), ("amount", pa.int32())])
UUID_LENGTH = 36
DIGIT_PLACES = [place for place in range(UUID_LENGTH) if place not in (8, 13, 18, 23)]


def rows_of(file: int) -> pa.Table:
    """The rows of one file, which depend only on its number."""
    rng = random_source(f"keys-{file}")
    text = np.full((ROWS_PER_FILE, UUID_LENGTH), ord("-"), dtype=np.uint8)
    text[:, DIGIT_PLACES] = np.frombuffer(rng.bytes(16 * ROWS_PER_FILE).hex().encode(), dtype=np.uint8).reshape(-1, 32)
    text[:, 14] = ord("4")
    offsets = np.arange(ROWS_PER_FILE + 1, dtype=np.int32) * UUID_LENGTH
    ids = pa.StringArray.from_buffers(ROWS_PER_FILE, pa.py_buffer(offsets), pa.py_buffer(text))
    numbers = file * ROWS_PER_FILE + np.arange(ROWS_PER_FILE)
    return pa.table([ids, numbers, rng.integers(0, 1000, ROWS_PER_FILE, dtype=np.int32)], schema=SCHEMA)


def write_file(table: Path, file: int) -> AddAction:
    rows, name = rows_of(file), f"part-00000-{uuid.UUID(int=file)}-c000.snappy.parquet"
    pq.write_table(rows, table / name, compression="snappy", use_dictionary=["amount"])
    bounds = {column: pc.min_max(rows[column]).as_py() for column in SCHEMA.names}
    stats = {
        "numRecords": len(rows),
        "minValues": {column: bound["min"] for column, bound in bounds.items()},
        "maxValues": {column: bound["max"] for column, bound in bounds.items()},
        "nullCount": dict.fromkeys(bounds, 0),
    }
    return AddAction(name, (table / name).stat().st_size, {}, START_MILLIS, True, json.dumps(stats))


def workload(data: Path, scale: float) -> tuple[Path, int]:
    """Returns the table and how many files it has. It is generated unless it is there."""
    files = scaled(FILES, scale)
    table = data / f"keys-{files}"
    # The checkpoint comes last, so that an interrupted run starts again.
    if not (table / "_delta_log" / "_last_checkpoint").exists():
        shutil.rmtree(table, ignore_errors=True)
        created = DeltaTable.create(table, SCHEMA)
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            added: list[AddAction | RemoveAction] = list(pool.map(partial(write_file, table), range(files)))
        created.create_write_transaction(added, "append", Schema.from_arrow(SCHEMA))
        DeltaTable(table).create_checkpoint()
    return table, files


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="output directory")
    parser.add_argument("--scale", type=float, default=1.0, metavar="F", help="share of the files")
    args = parser.parse_args()
    print(f"{workload(args.out, args.scale)[0]} is ready")
