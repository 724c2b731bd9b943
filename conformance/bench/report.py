"""The results of a benchmark as a table, a summary and a chart."""

import statistics
from dataclasses import dataclass, field

from peer_process import Cost

MAX_SIZE = 1.1


@dataclass(frozen=True)
class Result:
    job: str
    seconds: float
    megabytes: float
    peer: str
    peer_seconds: float
    goal: float | None
    max_mb: float
    size: float | None  # of our files, over those of delta-rs
    all_peer_seconds: dict[str, float] = field(default_factory=dict)
    constrained: Cost | None = None  # of the run with the job's constraint

    @property
    def ratio(self) -> float:
        return self.seconds / self.peer_seconds


def table_of(results: list[Result]) -> str:
    lines = ["| Job | deltactl | Fastest peer | Ratio | Goal | Our memory | File size |", "|---" * 7 + "|"]
    for r in results:
        memory = f"{r.megabytes:.0f} MB" + ("" if r.megabytes <= r.max_mb else f", over {r.max_mb:.0f}")
        peer = f"{r.peer_seconds:.2f} s, {r.peer}"
        size = "" if r.size is None else f"{r.size:.2f}" + ("" if r.size <= MAX_SIZE else f", over {MAX_SIZE}")
        lines.append(f"| {r.job} | {r.seconds:.2f} s | {peer} | {r.ratio:.2f} | {r.goal or ''} | {memory} | {size} |")
    return "\n".join(lines)


def summary_of(results: list[Result]) -> str:
    mean, worst = statistics.geometric_mean(r.ratio for r in results), max(results, key=lambda r: r.ratio)
    lines = [f"Geometric mean of {len(results)} jobs: {mean:.2f}. Worst: {worst.ratio:.2f}, {worst.job}."]
    misses = {
        "Over the goal": [r.job for r in results if r.goal and r.ratio > r.goal],
        "Over the memory limit": [r.job for r in results if r.megabytes > r.max_mb],
        f"Files over {MAX_SIZE} times those of delta-rs": [r.job for r in results if (r.size or 0) > MAX_SIZE],
    }
    return "\n".join(lines + [f"{miss}: {', '.join(jobs)}." for miss, jobs in misses.items() if jobs])


def chart_of(results: list[Result]) -> str:
    """One bar a job: our time over the fastest peer's."""
    left, span, row, top = 120, 480, 24, 36
    unit = span / max(1.1, *(r.ratio for r in results))
    height = top + row * len(results) + 10
    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="18">Time of deltactl over that of the fastest peer (shorter is better)</text>',
        f'<line x1="{left + unit:.0f}" x2="{left + unit:.0f}" y1="{top - 6}" y2="{height - 6}" stroke="gray"/>',
    ]
    for i, r in enumerate(results):
        y, width = top + row * i, r.ratio * unit
        colour = "#2a7ab0" if r.ratio <= 1 else "#c8553d"
        shapes += [
            f'<text x="{left - 8}" y="{y + 13}" text-anchor="end">{r.job}</text>',
            f'<rect x="{left}" y="{y}" width="{width:.0f}" height="17" fill="{colour}"/>',
            f'<text x="{left + width + 6:.0f}" y="{y + 13}">{r.ratio:.2f}</text>',
        ]
    frame = f'width="{left + span + 50}" height="{height}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *shapes, "</svg>\n"])
