"""PyIceberg as a client of a REST catalog. It runs in its own interpreter, and answers each line of JSON with one."""

import json
import sys
from typing import Any

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.types import StringType


class Client:
    def __init__(self, url: str) -> None:
        self.catalog = RestCatalog("judge", uri=url)

    def create_namespace(self, name: str) -> None:
        self.catalog.create_namespace(name)

    def create(self, table: str) -> str:
        return str(self.catalog.create_table(table, pa.schema([("id", pa.int64())])).location())

    def append(self, table: str, rows: list[dict[str, Any]]) -> None:
        loaded = self.catalog.load_table(table)
        loaded.append(pa.Table.from_pylist(rows, loaded.schema().as_arrow()))

    def add_column(self, table: str, name: str) -> None:
        with self.catalog.load_table(table).update_schema() as update:
            update.add_column(name, StringType())

    def rows(self, table: str, where: str = "true") -> list[dict[str, Any]]:
        found = self.catalog.load_table(table).scan(row_filter=where).to_arrow().to_pylist()
        return sorted(found, key=lambda row: row["id"])


def main() -> None:
    client = Client(sys.argv[1])
    for line in sys.stdin:
        method, *args = json.loads(line)
        try:
            reply = {"result": getattr(client, method)(*args)}
        except Exception as error:
            reply = {"error": repr(error)}
        print(json.dumps(reply, default=str), flush=True)


if __name__ == "__main__":
    main()
