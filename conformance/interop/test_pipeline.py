"""delta-rs reads what the example pipeline leaves."""

from harness import Table
from pipeline import check_tables, run_with_kills
from pyarrow import fs


def test_delta_rs_reads_the_tables_of_a_pipeline_that_was_killed(tmp_path):
    lake = run_with_kills(tmp_path)
    check_tables(*(Table(str(lake / name), fs.LocalFileSystem()).delta_rs_scan() for name in ("views", "customers")))
