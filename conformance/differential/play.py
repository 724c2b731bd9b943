"""Plays a case: an engine takes each step, and then all of them read."""

import shutil
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from logfiles import keep_only_checkpoint, latest_version

from .datatypes import InvalidCaseError
from .engines import Engine
from .findings import Action, Finding, Mismatch, check_changes, check_row_ids, check_rows, check_schema, own_rows
from .model import CHANGE_FEED, State, apply, states
from .peer_faults import PeerFault
from .steps import OURS, Case, Changes, Checkpoint, Restore, Revert, Scan, Step


@dataclass
class Tally:
    steps: Counter[str] = field(default_factory=Counter)
    reads: Counter[str] = field(default_factory=Counter)
    """Those that agreed with the model, by engine."""
    skipped_steps: Counter[str] = field(default_factory=Counter)
    skipped_reads: Counter[str] = field(default_factory=Counter)
    """By the name of the peer's fault."""


class UnexplainedError(Exception):
    def __init__(self, finding: Finding) -> None:
        self.finding = finding


@dataclass(frozen=True)
class Players:
    engines: dict[str, Engine]
    peer_faults: Mapping[str, Sequence[PeerFault]]
    """By engine. Ours has none."""

    def play(self, case: Case, tally: Tally | None = None, keep_in: Path | None = None) -> Finding | None:
        """Returns the first finding that is no known fault of a peer. Raises InvalidCaseError."""
        states(case)
        with TemporaryDirectory(ignore_cleanup_errors=True, prefix="differential-") as scratch:
            game = Game(self, keep_in or Path(scratch) / "table", Path(scratch) / "backup", tally or Tally())
            try:
                for step in case:
                    game.take(step)
            except InvalidCaseError:
                return None  # We took a peer's delete and noted its keys, but later steps need those rows back.
            except UnexplainedError as error:
                return error.finding
        return None


def caught(call: Callable[[], Mismatch | None]) -> Mismatch | None:
    try:
        return call()
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic in Rust is no Exception.
        return Mismatch(str(error).strip() or repr(error))


class Game:
    def __init__(self, players: Players, table: Path, backup: Path, tally: Tally) -> None:
        self.engines, self.peer_faults = players.engines, players.peer_faults
        self.table, self.backup, self.tally = table, backup, tally
        self.steps: list[Step] = []
        self.states: list[State] = []
        self.versions: list[int] = []
        """The table's version after each step."""
        self.row_ids: dict[int, int] = {}
        table.mkdir()

    def take(self, step: Step) -> None:
        self.states.append(apply(self.states[-1] if self.states else None, step.operation, step.engine))
        self.steps.append(step)
        self.versions.append(-1)
        if step.engine != OURS:
            shutil.rmtree(self.backup, ignore_errors=True)
            shutil.copytree(self.table, self.backup)
        row_ids = dict(self.row_ids)
        if mismatch := self.perform(step):
            # We take the turn that a peer has spoiled, so that the case goes on.
            self.tally.skipped_steps[self.excuse(step.engine, step.operation, mismatch)] += 1
            # A peer that has failed may still be writing, so its files are moved aside.
            self.table.rename(mkdtemp(dir=self.backup.parent))
            self.backup.rename(self.table)
            self.forget()
            self.row_ids = row_ids
            del self.steps[-1], self.states[-1], self.versions[-1]
            self.take(replace(step, engine=OURS))
            return
        self.tally.steps[step.engine] += 1
        self.read_all(step)

    def perform(self, step: Step) -> Mismatch | None:
        """Returns a mismatch if the step fails, or if we and its engine both read the wrong rows after it."""
        engine, operation = self.engines[step.engine], step.operation
        restored = self.versions[-1 - 1 - operation.steps_back] if isinstance(operation, Restore | Revert) else -1

        def write() -> None:
            engine.perform(self.table, operation, self.states[-1], restored)
            self.versions[-1] = latest_version(self.table)
            if operation == Checkpoint(drop_log=True):
                keep_only_checkpoint(self.table)
                self.forget()

        if failure := caught(write):
            return failure
        if not (ours := self.read(OURS, Scan())):
            self.tally.reads[OURS] += 1
            return self.spoiled_feed(step.engine)
        if step.engine == OURS:
            return ours
        if theirs := self.read(step.engine, Scan()):
            return theirs
        raise UnexplainedError(self.finding(OURS, Scan(), ours))

    def has_feed(self) -> bool:
        if len(self.steps) == 1:
            return False
        before, after = self.states[-2:]
        committed = self.versions[-1] > self.versions[-2]
        return bool(after.has(CHANGE_FEED) and committed and after.previous and before.schema == after.schema)

    def spoiled_feed(self, engine: str) -> Mismatch | None:
        """Returns a mismatch if a peer has written changes in which both it and we read the wrong rows."""
        if engine == OURS or not self.has_feed() or not self.read(OURS, Changes()):
            return None
        theirs = self.read(engine, Changes())
        return theirs if theirs and not theirs.error else None

    def read_all(self, step: Step) -> None:
        if len(self.steps) == 1:
            return
        reads: list[Scan | Changes] = [Scan(), *step.scans]
        if self.has_feed():
            reads.append(Changes())
        for read in reads:
            for name in self.engines:
                if name == OURS and read == Scan():
                    continue
                if mismatch := self.read(name, read):
                    self.tally.skipped_reads[self.excuse(name, read, mismatch)] += 1
                else:
                    self.tally.reads[name] += 1

    def read(self, name: str, read: Scan | Changes) -> Mismatch | None:
        engine = self.engines[name]
        return caught(lambda: self.scan(engine, read) if isinstance(read, Scan) else self.changes(engine))

    def scan(self, engine: Engine, scan: Scan) -> Mismatch | None:
        state = self.states[-1].back(scan.steps_back)
        version = self.versions[-1 - scan.steps_back] if scan.steps_back else None
        found = engine.scan(self.table, state, scan.where, version)
        return (
            check_schema(state.schema, found)
            or check_rows(self.states[-1].scan(scan), own_rows(found))
            or check_row_ids(self.row_ids, found)
        )

    def changes(self, engine: Engine) -> Mismatch | None:
        feed = engine.changes(self.table, self.versions[-2] + 1)
        before, after = self.states[-2:]
        return check_schema(after.schema, feed, in_order=False) or check_changes(before, after, feed)

    def forget(self) -> None:
        for engine in self.engines.values():
            engine.forget()

    def finding(self, engine: str, action: Action, mismatch: Mismatch) -> Finding:
        return Finding(engine, action, mismatch, self.states[-2:][0], self.states[-1], self.steps)

    def excuse(self, engine: str, action: Action, mismatch: Mismatch) -> str:
        """Returns the name of the peer's fault that explains a mismatch, or ends the game."""
        finding = self.finding(engine, action, mismatch)
        for fault in self.peer_faults.get(engine, []):
            if fault.explains(finding):
                return fault.name
        raise UnexplainedError(finding)
