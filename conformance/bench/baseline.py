"""Time today's binary in turns with an earlier one."""

import statistics
from collections.abc import Callable


def compare_with(
    earlier: str, today: str, jobs: list[str], runs: int, seconds: Callable[[str, str], float]
) -> list[str]:
    """Returns the jobs whose median has risen by more than the spread of the runs, from the fastest to the slowest."""
    print("| Job | Earlier | Today | Ratio | Spread |\n" + "|---" * 5 + "|")
    slower = []
    for job in jobs:
        before: list[float] = []
        after: list[float] = []
        for run in range(runs):
            turns = [(earlier, before), (today, after)]
            for binary, times in reversed(turns) if run % 2 else turns:
                times.append(seconds(binary, job))
        old, new = statistics.median(before), statistics.median(after)
        spread = max(max(times) - min(times) for times in (before, after))
        print(f"| {job} | {old:.3f} s | {new:.3f} s | {new / old:.2f} | {spread:.3f} s |", flush=True)
        if new - old > spread:
            slower.append(job)
    return slower
