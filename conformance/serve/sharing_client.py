"""Runs in the venv of delta-sharing. Each line of input is a call, and each line of output its rows or its error."""

import contextlib
import json
import sys
from typing import Any

import delta_sharing  # type: ignore[import-not-found]


def answer(function: str, url: str, options: dict[str, Any]) -> Any:
    if function == "list_all_tables":
        return [f"{t.share}.{t.schema}.{t.name}" for t in delta_sharing.SharingClient(url).list_all_tables()]
    result = getattr(delta_sharing, function)(url, **options)
    return result if isinstance(result, int) else json.loads(result.to_json(orient="records"))


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            with contextlib.redirect_stdout(sys.stderr):
                reply = {"result": answer(**json.loads(line))}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), flush=True)
