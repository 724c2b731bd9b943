"""The library, as a program in another Go module uses it."""

import shutil
import subprocess
from pathlib import Path

import pytest
from harness import by_id

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
MODULE = "github.com/delta/delta"


@pytest.fixture(scope="module")
def consumer(tmp_path_factory):
    home = tmp_path_factory.mktemp("consumer")
    shutil.copy(HERE / "testdata/consumer/main.go", home)
    shutil.copy(CHECKOUT / "go.sum", home)
    for command in (
        ["mod", "init", "example.com/consumer"],
        ["mod", "edit", f"-require={MODULE}@v0.0.0", f"-replace={MODULE}={CHECKOUT}"],
        ["build", "-mod=mod", "-o", "consumer", "."],
    ):
        subprocess.run(["go", *command], cwd=home, check=True)
    return home / "consumer"


def test_another_module_appends_and_travels(consumer, table):
    printed = subprocess.run([consumer, table.url], stdout=subprocess.PIPE, text=True, check=True, timeout=120).stdout

    assert printed.splitlines() == ["latest version: 12", "ids from 3 at version 5: 2"]
    assert by_id(table.delta_rs_scan()) == [{"id": i} for i in range(12)]
    assert table.delta_rs().transaction_version("consumer") == 11
    assert f"{10:020}.checkpoint.parquet" in table.log_names()
