"""Time deltactl on the workloads and on ten times as much. Arguments: the two directories."""

import os
import sys
from pathlib import Path

from capture_jobs import derive_replica
from compare import all_jobs
from event_jobs import derive_inputs
from growth import compare_sizes
from runner import runner_for

RUNS = 3
# Its input has the same size at every scale.
FIXED = "micro-batches"


def main(small: Path, large: Path, names: list[str]) -> None:
    for data in small, large:
        derive_inputs(data)
        derive_replica(data)
    names = names or [name for name in all_jobs() if name != FIXED]
    with runner_for(small, all_jobs, "/dev/shm") as before, runner_for(large, all_jobs, "/dev/shm") as after:
        compare_sizes(before, after, os.environ["DELTACTL"], names, RUNS)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
