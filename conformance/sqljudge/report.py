"""What a run found, for people."""

import json
from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path

from sqljudge.answers import Answer, Row
from sqljudge.campaign import Tally
from sqljudge.compare import Difference, gist, unmatched_rows
from sqljudge.known import KNOWN

ROWS_SHOWN = 4


def grouped(tally: Tally) -> dict[str, list[Difference]]:
    """Largest group and shortest SQL first. A wrong answer goes under that feature of its case which fails most."""
    failures = Counter(feature for d in tally.differences if not d.ours.error for feature in d.case.features)
    groups = defaultdict(list)
    for d in sorted(tally.differences, key=lambda d: len(d.case.sql)):
        suspect = max(sorted(d.case.features), key=lambda f: failures[f] / (tally.uses[f] + 1), default="SELECT")
        groups[d.symptom if d.ours.error else f"{d.symptom}, with {suspect}"].append(d)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def shown(answer: Answer, rows: list[Row]) -> str:
    if answer.error:
        return answer.error.splitlines()[0][:300]
    more = " ..." if len(rows) > ROWS_SHOWN else ""
    return f"{len(answer.rows)} rows of {', '.join(answer.types)}: {str(rows[:ROWS_SHOWN])[:400]}{more}"


def described(d: Difference) -> str:
    """Leaves out the rows that both have."""
    ours, sparks = d.ours.rows, d.spark.rows
    if d.symptom.endswith(("values differ", "row counts differ")):
        ours, sparks = unmatched_rows(d.case, d.ours, d.spark)
    return f"  seed {d.case.seed}: {d.case.sql}\n  ours:  {shown(d.ours, ours)}\n  Spark: {shown(d.spark, sparks)}"


def report_of(tally: Tally) -> str:
    groups = grouped(tally)
    lines = [f"{len(group)} x {symptom}\n{described(group[0])}\n" for symptom, group in groups.items()]
    for kind in ("expression", "query"):
        outcomes = {outcome: count for (of, outcome), count in sorted(tally.outcomes.items()) if of == kind}
        shares = ", ".join(f"{outcome} {count / sum(outcomes.values()):.1%}" for outcome, count in outcomes.items())
        lines.append(f"Spark's answers to {sum(outcomes.values())} {kind} cases: {shares}")
    reasons = Counter(gist(error) for _, error in tally.refusals).most_common(3)
    lines += [f"  refused {count} x {reason}" for reason, count in reasons]
    lines += [f"Known, {tally.known[known.words]} x: {known.words}" for known in KNOWN]
    return "\n".join(
        [*lines, f"{tally.counted} cases count; {len(tally.differences)} differ, in {len(groups)} groups."]
    )


def write_in_full(tally: Tally, folder: Path) -> None:
    differences = [
        {"group": symptom, "seed": d.case.seed, "sql": d.case.sql, "ours": asdict(d.ours), "spark": asdict(d.spark)}
        for symptom, group in grouped(tally).items()
        for d in group
    ]
    refusals = [{"seed": case.seed, "sql": case.sql, "spark": error} for case, error in tally.refusals]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "report.txt").write_text(report_of(tally) + "\n", errors="backslashreplace")
    for name, records in ("differences", differences), ("refusals", refusals):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
