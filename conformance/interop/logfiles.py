"""The log of a table on disk, past any engine."""

from pathlib import Path


def latest_version(table: Path) -> int:
    return max(int(path.name[:20]) for path in (table / "_delta_log").glob("0*"))


def keep_only_checkpoint(table: Path) -> None:
    """Deletes the log before the latest version, which must have a checkpoint, and that version's checksum."""
    log, latest = table / "_delta_log", f"{latest_version(table):020}"
    if not list(log.glob(f"{latest}.checkpoint.*")):
        raise AssertionError(f"{table} has no checkpoint of version {latest}")
    for path in log.glob("0*"):
        if not path.name.startswith(latest) or path.suffix == ".crc":
            path.unlink()
