"""Write the tables of TPC-H at scale 1 with delta-rs, and beside them its queries as q01.sql to q22.sql."""

import argparse
import json
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from deltalake import write_deltalake
from job import batches_of

# The extension loads only into its own version of DuckDB, so that one's Python runs this.
PRINT_QUERIES = """
import duckdb, json, sys
connection = duckdb.connect()
connection.load_extension(sys.argv[1])
print(json.dumps(connection.sql("select query_nr, query from tpch_queries()").fetchall()))
"""


def write_queries(tools: Path, out: Path) -> None:
    extension = next(tools.rglob("tpch.duckdb_extension"))
    for number, text in json.loads(subprocess.check_output([tools / "bin/python", "-c", PRINT_QUERIES, extension])):
        (out / f"q{number:02}.sql").write_text(text.strip().removesuffix(";") + "\n")


def write_tables(tools: Path, out: Path) -> None:
    with TemporaryDirectory(dir=out) as generated:
        subprocess.run([tools / "bin/tpchgen-cli", "parquet", "-s", "1", "--output-dir", generated], check=True)
        for file in Path(generated).glob("*.parquet"):
            write_deltalake(out / file.stem, batches_of(file))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, required=True, help="the environment that `.ci/tools tpch` installs")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    shutil.rmtree(args.out, ignore_errors=True)
    args.out.mkdir(parents=True)
    write_queries(args.tools, args.out)
    write_tables(args.tools, args.out)


if __name__ == "__main__":
    main()
