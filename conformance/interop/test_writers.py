"""Separate processes that append to one table at once."""

from concurrent.futures import ThreadPoolExecutor

WRITERS = 8
APPENDS = 50


def test_racing_appends_all_land_once(table):
    def write(writer):
        ids = range(writer * APPENDS, (writer + 1) * APPENDS)
        return [table.json("append", "-", stdin=f"id\n{row}\n".encode()) for row in ids]

    # There is no table yet, so the writers also race to make it.
    with ThreadPoolExecutor(WRITERS) as pool:
        commits = [commit for commits in pool.map(write, range(WRITERS)) for commit in commits]

    each_once = list(range(WRITERS * APPENDS))
    assert sorted(commit["version"] for commit in commits) == each_once
    assert sum(commit["created"] for commit in commits) == 1
    assert table.delta_rs().version() == each_once[-1]
    assert sorted(table.scan()["id"].to_pylist()) == each_once
    assert sorted(table.delta_rs_scan()["id"].to_pylist()) == each_once
    assert [name for name in table.log_names() if name.startswith(".")] == []
