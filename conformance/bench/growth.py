"""Times deltactl on some data and on ten times as much."""

from runner import Runner, medians

MAX_GROWTH = 12


def compare_sizes(small: Runner, large: Runner, binary: str, names: list[str], runs: int) -> list[str]:
    """Returns the jobs that outgrow a limit. The sizes alternate, so that a busy spell slows both."""
    print("| Job | Time, before and after | Growth | Memory, before and after | Growth |\n|---|---|---|---|---|")
    outgrown = []
    for name in names:
        rounds = [[runner.deltactl(binary, name) for runner in (small, large)] for _ in range(runs)]
        before, after = (medians(list(costs)) for costs in zip(*rounds, strict=True))
        max_mb = large.jobs[name].max_mb
        too_slow, too_large = after.seconds > MAX_GROWTH * before.seconds, after.megabytes > max_mb
        time = f"{after.seconds / before.seconds:.1f}x" + (f", over {MAX_GROWTH}" if too_slow else "")
        memory = f"{after.megabytes / before.megabytes:.1f}x" + (f", over {max_mb:.0f} MB" if too_large else "")
        times = f"{before.seconds:.2f} to {after.seconds:.2f} s"
        sizes = f"{before.megabytes:.0f} to {after.megabytes:.0f} MB"
        print(f"| {name} | {times} | {time} | {sizes} | {memory} |", flush=True)
        if too_slow or too_large:
            outgrown.append(name)
    return outgrown
