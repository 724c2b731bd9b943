"""A case as text: a Python expression, to be read, edited and replayed."""

import datetime
import math
from dataclasses import MISSING, fields, is_dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from . import datatypes, predicates, steps
from .steps import Case

NAMES = vars(datatypes) | vars(predicates) | vars(steps)
NAMES |= {"datetime": datetime, "Decimal": Decimal, "nan": math.nan, "inf": math.inf}


def dumps(case: Case) -> str:
    return "[\n" + "".join(f"    {spelled(step)},\n" for step in case) + "]\n"


def load(path: Path) -> Case:
    """Runs the file as code."""
    case: Case = eval(path.read_text(), dict(NAMES))
    return case


def witness(fault_name: str) -> Case:
    """Returns the case that shows a peer's fault."""
    return load(Path(__file__).parent / "testdata" / f"{fault_name}.case")


def spelled(part: Any) -> str:
    """Is repr, without the fields that have their default, and with names only for the optional ones."""
    if isinstance(part, list):
        return f"[{', '.join(map(spelled, part))}]"
    if isinstance(part, dict):
        return "{" + ", ".join(f"{key!r}: {spelled(value)}" for key, value in part.items()) + "}"
    if not is_dataclass(part):
        return repr(part)
    arguments = []
    for field in fields(part):
        value = getattr(part, field.name)
        if field.default is MISSING and field.default_factory is MISSING:
            arguments.append(spelled(value))
        elif value:
            arguments.append(f"{field.name}={spelled(value)}")
    return f"{type(part).__name__}({', '.join(arguments)})"


def witness_needs(engine: str, name: str) -> bool:
    return any(step.engine == engine for step in witness(name))
