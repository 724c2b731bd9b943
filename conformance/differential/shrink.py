"""Shrinks a failing case, for as long as some smaller one shows the same symptom."""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any

from .datatypes import InvalidCaseError, Struct, walk, with_type
from .findings import Finding
from .play import Players
from .predicates import Join, Not
from .steps import Case, Create


def shrink(players: Players, finding: Finding) -> Finding:
    """Returns the finding of the smallest case. Its steps are that case."""
    symptom = finding.symptom()
    tried = set()

    def improved(candidate: Case) -> Finding | None:
        if repr(candidate) in tried or not all(players.engines[s.engine].offers(s.operation) for s in candidate):
            return None
        tried.add(repr(candidate))
        try:
            found = players.play(candidate)
        except InvalidCaseError:
            return None
        smaller = found and found.symptom() == symptom and found.steps != finding.steps
        return found if smaller else None

    passes: list[Callable[[Case], Iterator[Case]]] = [
        fewer_steps,
        fewer_columns,
        simpler_steps,
        lambda case: one_engine(case, finding.engine),
    ]
    while True:
        start = finding
        for candidates in passes:
            while found := next(filter(None, map(improved, candidates(finding.steps))), None):
                finding = found
        if finding is start:
            return finding


def fewer_steps(case: Case) -> Iterator[Case]:
    yield [replace(step, scans=[]) for step in case[:-1]] + case[-1:]
    for index in range(1, len(case)):
        yield case[:index] + case[index + 1 :]
    if len(case) > 2:
        yield [*case[:-2], replace(case[-2], scans=case[-1].scans)]


def fewer_columns(case: Case) -> Iterator[Case]:
    first, create = case[0], case[0].operation
    if not isinstance(create, Create):
        return
    for path, _ in walk(create.schema):
        parent = dict(walk(create.schema)).get(path[:-1], create.schema)
        if isinstance(parent, Struct):
            rest = Struct({name: kind for name, kind in parent.fields.items() if name != path[-1]})
            smaller = Create(
                with_type(create.schema, path[:-1], rest),
                [name for name in create.partition_by if (name,) != path],
                [name for name in create.cluster_by if (name,) != path],
                create.properties,
            )
            yield [replace(first, operation=smaller), *case[1:]]


def simpler_steps(case: Case) -> Iterator[Case]:
    for index, step in enumerate(case):
        for simple in simpler(step):
            yield [*case[:index], simple, *case[index + 1 :]]


def simpler(part: Any) -> Iterator[Any]:
    """Yields the part with one thing in it left out. The model refuses those that make no sense."""
    match part:
        case Not(operand):
            yield operand
        case Join(left, _, right):
            yield from (left, right)
        case True:
            yield False
        case list():
            yield from (part[:index] + part[index + 1 :] for index in range(len(part)))
            for index, item in enumerate(part):
                yield from ([*part[:index], simple, *part[index + 1 :]] for simple in simpler(item))
        case dict():
            yield from ({key: part[key] for key in part if key != omitted} for omitted in part)
            for key, item in part.items():
                yield from (part | {key: simple} for simple in simpler(item))
    if is_dataclass(part) and not isinstance(part, type | Struct):
        for field in fields(part):
            value = getattr(part, field.name)
            if field.default is None and value is not None:
                yield replace(part, **{field.name: None})
            if field.name != "value":
                yield from (replace(part, **{field.name: simple}) for simple in simpler(value))


def one_engine(case: Case, engine: str) -> Iterator[Case]:
    """Hands steps to the engine at fault. If it can take them all, no other has a share in the fault."""
    for index, step in enumerate(case):
        if step.engine != engine:
            yield [*case[:index], replace(step, engine=engine), *case[index + 1 :]]
