"""Copies a table to a Parquet file through DuckDB's delta_scan. It runs in the extension's own environment."""

import sys
from importlib.resources import files

import duckdb


def main(table: str, output: str) -> None:
    extension = files("duckdb_extension_delta") / "extensions" / f"v{duckdb.__version__}" / "delta.duckdb_extension"
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.load_extension(str(extension))
    rows = connection.sql("SELECT * FROM delta_scan(?)", params=[table])
    # DuckDB would shred a VARIANT on the way out.
    columns = [
        duckdb.ColumnExpression(name).cast(duckdb.sqltype("VARCHAR") if str(kind) == "VARIANT" else kind).alias(name)
        for name, kind in zip(rows.columns, rows.types, strict=True)
    ]
    rows.select(*columns).write_parquet(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
