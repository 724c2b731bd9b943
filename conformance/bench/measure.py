"""Times deltactl in turns with its peers, or with an earlier binary.

deltactl is timed as a whole process. A peer is timed after its imports, and
its memory is counted above what the imports took, so the method favours the
peer. Runs alternate, and one that writes has a fresh copy of the table.
"""

import argparse
import json
from dataclasses import asdict, dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

import deltalake
from baseline import compare_with
from job import Catalog
from peer_process import Cost, PeerError
from report import Result
from runner import JobError, Runner, medians, runner_for

# A peer whose first run takes this many times the fastest peer's is not run again.
OUT_OF_THE_RACE = 1.5


@dataclass(frozen=True)
class Rival:
    """The peer that a job's goal is set against."""

    name: str
    seconds: float
    delta_rs_bytes: int | None
    all_seconds: dict[str, float] = field(default_factory=dict)  # of every peer


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Adds the flags that all suites have."""
    parser.add_argument("--deltactl", default="bin/deltactl", help="binary to time")
    against = parser.add_mutually_exclusive_group()
    against.add_argument("--baseline", help="an earlier binary, to time in turns with that one in place of the peers")
    against.add_argument(
        "--remembered", action="store_true", help="run no peer, and take their times from the last run on this data"
    )
    parser.add_argument("--only", nargs="+", default=["*"], metavar="JOB", help="jobs, groups such as tpch, or globs")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scratch", default="/dev/shm", help="a RAM disk, as only we fsync")
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    if is_unoptimised():
        parser.error("this deltalake is a development build; install the one from PyPI")
    return args


def is_unoptimised() -> bool:
    """A release build of delta-rs is about 0.1 GB; a development build is over 1 GB."""
    return any(f.stat().st_size > 500e6 for f in Path(deltalake.__file__).parent.glob("*.so"))


class Comparison:
    """Goes on past a job that fails, and fails in finish."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.unused_globs: set[str] = set(args.only)
        self.failures: list[str] = []
        self.absent_peers: list[str] = []

    def selects(self, name: str) -> bool:
        group = name.partition("/")[0]
        globs = {glob for glob in self.args.only if fnmatchcase(name, glob) or glob == group}
        self.unused_globs -= globs
        return bool(globs)

    def run(self, data: Path, catalog: Catalog) -> list[Result]:
        """Beside a baseline, prints a table of its own and returns nothing."""
        results = []
        with runner_for(data, catalog, self.args.scratch) as runner:
            names = list(filter(self.selects, runner.jobs))
            if self.args.baseline and names:
                self.beside_baseline(runner, names)
                return []
            for name in names:
                try:
                    results.append(self.measure(runner, name))
                except JobError as error:
                    print(f"{name:20} FAILED: {error}", flush=True)
                    self.failures.append(f"{name}: {error}")
        return results

    def finish(self) -> None:
        for absence in self.absent_peers:
            print(f"Left out of {absence}")
        failures = self.failures + [f"no job matches {glob}" for glob in sorted(self.unused_globs)]
        if failures:
            raise SystemExit("\n".join(failures))

    def beside_baseline(self, runner: Runner, names: list[str]) -> None:
        def seconds(binary: str, name: str) -> float:
            return runner.deltactl(binary, name).seconds

        slower = compare_with(self.args.baseline, self.args.deltactl, names, self.args.runs, seconds)
        self.failures += [f"{name}: slower by more than the spread" for name in slower]

    def measure(self, runner: Runner, name: str) -> Result:
        job, memo = runner.jobs[name], runner.data / "peer-times" / f"{name}.json"
        if self.args.remembered:
            rival = recall(memo)
            ours = [runner.deltactl(self.args.deltactl, name) for _ in range(self.args.runs)]
        else:
            ours, rival = self.race(runner, name)
            memo.parent.mkdir(parents=True, exist_ok=True)
            memo.write_text(json.dumps(asdict(rival)))
        size = job.size(runner.table) / rival.delta_rs_bytes if job.size and rival.delta_rs_bytes else None
        cost = medians(ours)
        result = Result(name, *cost, rival.name, rival.seconds, job.goal, job.max_mb, size, rival.all_seconds)
        show(name, "deltactl", cost, f"{result.ratio:.2f}x {rival.name}" + (f", goal {job.goal}x" if job.goal else ""))
        if constrained := runner.constrained(self.args.deltactl, name):
            show(name, str(job.constraint), constrained, "one run")
        return replace(result, constrained=constrained)

    def race(self, runner: Runner, name: str) -> tuple[list[Cost], Rival]:
        job, ours, their_bytes = runner.jobs[name], [], None
        theirs: dict[str, list[Cost]] = {}
        racing = list(job.peers)
        for _ in range(self.args.runs):
            for peer in racing:
                try:
                    theirs[peer] = [*theirs.get(peer, []), runner.peer(self.args.deltactl, name, peer)]
                except PeerError as error:
                    print(f"{name:20} {peer:20} left out: {error}", flush=True)
                    self.absent_peers.append(f"{name}: {peer}, {error}")
                    theirs.pop(peer, None)
                    continue
                if job.size and peer == "delta-rs":
                    their_bytes = job.size(runner.table)
            ours.append(runner.deltactl(self.args.deltactl, name))
            if not theirs or (job.rival and job.rival not in theirs):
                raise JobError(f"{job.rival} could not do this job" if job.rival else "no peer could do this job")
            limit = OUT_OF_THE_RACE * min(runs[0].seconds for runs in theirs.values())
            racing = [peer for peer, runs in theirs.items() if job.rival or runs[0].seconds <= limit]
        for peer, runs in theirs.items():
            show(name, peer, medians(runs), "" if len(runs) == self.args.runs else "one run")
        seconds = {peer: medians(runs).seconds for peer, runs in theirs.items()}
        rival = job.rival or min(seconds, key=seconds.__getitem__)
        return ours, Rival(rival, seconds[rival], their_bytes, seconds)


def recall(memo: Path) -> Rival:
    if not memo.exists():
        raise JobError("no peer's time is remembered; run the job once without --remembered")
    rival = Rival(**json.loads(memo.read_text()))
    return replace(rival, name=f"{rival.name} (remembered)")


def show(name: str, engine: str, cost: Cost, note: str) -> None:
    print(f"{name:20} {engine:20} {cost.seconds:6.2f} s {cost.megabytes:5.0f} MB  {note}".rstrip(), flush=True)
