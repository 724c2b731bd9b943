"""Draws cases until enough count, and compares the engines on each."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from sqljudge.answers import Answer
from sqljudge.case import Case
from sqljudge.compare import Difference, symptom_of
from sqljudge.expressions import draw_expression, draw_filter
from sqljudge.known import KNOWN
from sqljudge.oracle import Oracle
from sqljudge.queries import draw_query

# Takes SQL, and a limit of memory in bytes or 0.
Engine = Callable[[str, int], Answer]
TINY_MEMORY = 512
CASES_PER_ROUND = 1000


def draw(seed: int) -> Case:
    if seed % 3:
        return draw_expression(seed)
    return draw_query(seed) if seed % 30 else draw_filter(seed)


@dataclass
class Tally:
    outcomes: Counter[tuple[str, str]] = field(default_factory=Counter)  # by kind of case and what Spark did
    uses: Counter[str] = field(default_factory=Counter)  # of each feature
    known: Counter[str] = field(default_factory=Counter)
    differences: list[Difference] = field(default_factory=list)
    refusals: list[tuple[Case, str]] = field(default_factory=list)

    @property
    def counted(self) -> int:
        return self.outcomes.total() - len(self.refusals)

    def judge(self, case: Case, ours: Answer, spark: Answer, limited: Callable[[], Answer]) -> None:
        outcome = "refused" if spark.refused else "an error" if spark.error else "rows" if spark.rows else "no rows"
        self.outcomes[case.kind, outcome] += 1
        if spark.refused:
            self.refusals.append((case, spark.error))
            return
        self.uses.update(case.features)
        if symptom := symptom_of(case, ours, spark):
            self.record(Difference(case, symptom, ours, spark))
        elif symptom := symptom_of(case, ours := limited(), spark):
            self.differences.append(Difference(case, f"with little memory, {symptom}", ours, spark))

    def record(self, difference: Difference) -> None:
        if known := next((known for known in KNOWN if known.applies(difference)), None):
            self.known[known.words] += 1
        else:
            self.differences.append(difference)


def run(
    engine: Engine,
    oracle: Oracle,
    count: int,
    first_seed: int = 0,
    memory_bytes: int = TINY_MEMORY,
    progress: Callable[[Tally], None] = lambda _: None,
) -> Tally:
    """A case that Spark refuses, or that was drawn before, does not count."""
    tally, seed, seen = Tally(), first_seed, set()
    while tally.counted < count:
        if len(tally.refusals) > max(count, CASES_PER_ROUND):
            raise RuntimeError(f"Spark refuses most cases: {tally.refusals[-1][1]}")
        ours: dict[Case, Answer] = {}
        while len(ours) < min(CASES_PER_ROUND, count - tally.counted):
            case, seed = draw(seed), seed + 1
            if case.sql not in seen:
                seen.add(case.sql)
                ours[case] = engine(case.sql, 0)
        sparks = oracle.answers(list(ours), {case for case, answer in ours.items() if answer.error})
        for case, answer in ours.items():
            tally.judge(case, answer, sparks[case], partial(engine, case.sql, memory_bytes))
        progress(tally)
    return tally
