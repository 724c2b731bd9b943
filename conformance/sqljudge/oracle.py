"""Spark's answers: asked in as few statements as may be, and kept on disk."""

import hashlib
import json
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from sqljudge import tables
from sqljudge.answers import Answer
from sqljudge.case import Case, statement_of

Ask = Callable[[str], Answer]
EXPRESSIONS_PER_STATEMENT = 24
THREADS = 3


class Oracle:
    def __init__(self, start: Callable[[], Ask], version: str, cache: Path) -> None:
        """Calls start only once the cache lacks an answer."""
        self.start, self.prefix = start, f"{version} {tables.digest()} "
        self.ask: Ask | None = None
        self.asked: Counter[str] = Counter()
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self.cache = sqlite3.connect(cache)
        self.cache.execute("CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, answer TEXT)")

    def close(self) -> None:
        self.cache.close()

    def key(self, case: Case) -> bytes:
        return hashlib.sha256((self.prefix + case.sql).encode()).digest()

    def recall(self, case: Case) -> Answer | None:
        row = self.cache.execute("SELECT answer FROM answers WHERE key = ?", [self.key(case)]).fetchone()
        return Answer(**json.loads(row[0])) if row else None

    def answers(self, cases: list[Case], likely_errors: set[Case]) -> dict[Case, Answer]:
        found = {case: answer for case in cases if (answer := self.recall(case))}
        for kind in ("expression", "query"):
            if missing := [case for case in cases if case.kind == kind and case not in found]:
                found |= self.learn(missing, likely_errors)
        return found

    def learn(self, cases: list[Case], likely_errors: set[Case]) -> dict[Case, Answer]:
        self.ask = self.ask or self.start()
        start = time.perf_counter()
        learnt: dict[Case, Answer] = {}
        with ThreadPoolExecutor(THREADS) as pool:
            for answers in pool.map(self.ask_together, batches(cases, likely_errors)):
                learnt |= answers
        with self.cache:
            rows = [(self.key(case), json.dumps(asdict(answer))) for case, answer in learnt.items()]
            self.cache.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", rows)
        self.asked[cases[0].kind] += len(cases)
        self.seconds[cases[0].kind] += time.perf_counter() - start
        return learnt

    def ask_together(self, cases: list[Case]) -> dict[Case, Answer]:
        assert self.ask
        if len(cases) == 1:
            return {cases[0]: self.ask(cases[0].sql)}
        answer = self.ask(statement_of([case.projection for case in cases if case.projection]))
        if answer.error:
            return self.ask_together(cases[: len(cases) // 2]) | self.ask_together(cases[len(cases) // 2 :])
        return {case: answer.columns(0, i + 1) for i, case in enumerate(cases)}


def batches(cases: list[Case], likely_errors: set[Case]) -> Iterator[list[Case]]:
    by_source = defaultdict(list)
    for case in cases:
        if case.projection and case not in likely_errors:
            by_source[case.projection.source].append(case)
        else:
            yield [case]
    for group in by_source.values():
        for first in range(0, len(group), EXPRESSIONS_PER_STATEMENT):
            yield group[first : first + EXPRESSIONS_PER_STATEMENT]
