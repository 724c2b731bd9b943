"""The library, as a program in another Go module uses it."""

import shutil
import subprocess
from pathlib import Path

import pytest
from harness import by_id

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
MODULE = "github.com/delta/delta"


def build(program: str, home: Path, *requirements: str) -> Path:
    shutil.copy(HERE / "testdata" / program / "main.go", home)
    shutil.copy(CHECKOUT / "go.sum", home)
    required = [f"-require={module}" for module in (f"{MODULE}@v0.0.0", *requirements)]
    for command in (
        ["mod", "init", f"example.com/{program}"],
        ["mod", "edit", *required, f"-replace={MODULE}={CHECKOUT}"],
        ["build", "-mod=mod", "-o", program, "."],
    ):
        subprocess.run(["go", *command], cwd=home, check=True)
    return home / program


@pytest.fixture(scope="module")
def consumer(tmp_path_factory):
    return build("consumer", tmp_path_factory.mktemp("consumer"))


def test_another_module_appends_and_travels(consumer, table):
    printed = subprocess.run([consumer, table.url], stdout=subprocess.PIPE, text=True, check=True, timeout=120).stdout

    assert printed.splitlines() == ["latest version: 12", "ids from 3 at version 5: 2"]
    assert by_id(table.delta_rs_scan()) == [{"id": i} for i in range(12)]
    assert table.delta_rs().transaction_version("consumer") == 11
    assert f"{10:020}.checkpoint.parquet" in table.log_names()


def test_sqlx_writes_and_reads_through_the_driver(tmp_path: Path) -> None:
    program = build("sqlx", tmp_path, "github.com/jmoiron/sqlx@v1.4.0")
    printed = subprocess.run([program, tmp_path / "orders"], stdout=subprocess.PIPE, text=True, check=True, timeout=120)

    assert printed.stdout.splitlines() == ["1 19.90 false", "2 250.00 true"]
