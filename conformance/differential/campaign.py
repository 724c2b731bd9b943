"""The command line: plays a range of seeds and reports, or replays one case."""

import argparse
import os
import time
from collections import defaultdict
from pathlib import Path

from . import casefile
from .draw_cases import draw_case
from .engines import Engine
from .engines.delta_rs import DeltaRs
from .engines.deltactl import Deltactl
from .findings import Finding
from .peer_faults import delta_rs, spark
from .play import Players, Tally
from .shrink import shrink
from .steps import DELTA_RS, SPARK

PEER_FAULTS = {DELTA_RS: delta_rs.FAULTS, SPARK: spark.FAULTS}
Failures = dict[str, dict[int, Finding]]
"""By symptom, and then by seed."""


def players_with(*more: Engine) -> Players:
    return Players({engine.name: engine for engine in [Deltactl(), DeltaRs(), *more]}, PEER_FAULTS)


def play_seeds(players: Players, seeds: range, tally: Tally) -> Failures:
    failures: Failures = defaultdict(dict)
    abilities = {name: engine.offers for name, engine in players.engines.items()}
    for seed in seeds:
        if finding := players.play(draw_case(seed, abilities), tally):
            failures[finding.symptom()][seed] = finding
            print(f"seed {seed}: {finding.symptom()}", flush=True)
    return failures


def print_tally(players: Players, tally: Tally) -> None:
    print(f"\n{'steps':>7} {'reads':>7}  agreed with the model")
    for name in players.engines:
        print(f"{tally.steps[name]:7} {tally.reads[name]:7}  {name}")
    print(f"\n{'steps':>7} {'reads':>7}  skipped for a peer's own fault")
    for name in players.engines:
        for fault in players.peer_faults.get(name, []):
            print(f"{tally.skipped_steps[fault.name]:7} {tally.skipped_reads[fault.name]:7}  {name}: {fault.name}")


def print_failures(players: Players, failures: Failures, shrunk: int, directory: Path) -> None:
    for symptom, findings in failures.items():
        print(f"\n== {symptom}\nseeds: {' '.join(map(str, findings))}")
        for seed in sorted(findings, key=lambda seed: len(findings[seed].steps))[: max(shrunk, 1)]:
            finding = shrink(players, findings[seed]) if shrunk else findings[seed]
            path = directory / f"seed-{seed}.case"
            directory.mkdir(parents=True, exist_ok=True)
            path.write_text(casefile.dumps(finding.steps))
            print(f"\n{path}\n{path.read_text()}{finding}", flush=True)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100, help="how many seeds to play")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument(
        "--shrink", type=int, default=1, help="how many cases of each symptom to shrink; 0 shows one whole"
    )
    parser.add_argument("--out", type=Path, default=Path("bin/differential"), help="where shrunk cases go")
    parser.add_argument("--replay", type=Path, help="play this case file, and no seed")
    parser.add_argument("--keep", type=Path, help="with --replay, make the table at this path and leave it there")
    return parser.parse_args()


def main(options: argparse.Namespace, players: Players) -> int:
    if options.replay:
        keep_in = options.keep and options.keep.absolute()
        finding = players.play(casefile.load(options.replay), keep_in=keep_in)
        print(finding or "The case passes.")
        return int(finding is not None)
    tally, start, cpu = Tally(), time.monotonic(), sum(os.times()[:4])
    failures = play_seeds(players, range(options.first_seed, options.first_seed + options.seeds), tally)
    seconds, cpu = time.monotonic() - start, sum(os.times()[:4]) - cpu
    print_tally(players, tally)
    print_failures(players, failures, options.shrink, options.out)
    print(f"\n{sum(map(len, failures.values()))} of {options.seeds} seeds failed.", end=" ")
    print(f"A seed took {seconds / options.seeds:.2f} s, and {cpu / options.seeds:.2f} s of CPU outside any JVM.")
    return int(bool(failures))
