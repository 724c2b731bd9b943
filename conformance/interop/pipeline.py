"""The example pipeline, killed at random until it ends, and what its tables must then hold."""

import random
import subprocess
from pathlib import Path

import pyarrow as pa

CHECKOUT = Path(__file__).resolve().parents[2]
CUSTOMERS = [(1, "Riga"), (4, "Kyiv"), (5, "Pune")]


def run_with_kills(home: Path) -> Path:
    """Returns the folder of the tables."""
    program, lake, draw = home / "pipeline", home / "lake", random.Random(20)
    subprocess.run(["go", "build", "-o", program, "./docs/examples/pipeline"], cwd=CHECKOUT, check=True)
    patience = 0.01
    while True:
        try:
            subprocess.run([program, lake], check=True, timeout=patience * draw.uniform(0.5, 1.5))
            return lake
        except subprocess.TimeoutExpired:
            patience *= 1.15


def check_tables(views: pa.Table, customers: pa.Table) -> None:
    rows = views.to_pylist()
    assert len(rows) == len({row["id"] for row in rows}) == 240
    assert {row["email"].split("@")[0] for row in rows} == {"ada", "bo", "cy", "di"}
    assert all(row["day"] == row["at"].date() for row in rows)
    assert sorted((row["id"], row["city"]) for row in customers.to_pylist()) == CUSTOMERS
