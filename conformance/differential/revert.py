"""The model of a revert: the rows that one step changed are as before it, and all others as they are."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import TYPE_CHECKING

from .datatypes import InvalidCaseError
from .steps import Alteration, Edit, Operation, Restore, Revert, Write
from .values import KEY, canonical

if TYPE_CHECKING:
    from .model import State


def forms(state: "State") -> dict[int, Hashable]:
    return {row[KEY]: canonical(row) for row in state.rows}


def reverted(state: "State", revert: Revert, changed: Callable[["State", Operation], "State"]) -> "State":
    """Raises InvalidCaseError where the engine may refuse."""
    after = state.back(revert.steps_back)
    if not isinstance(after.made_by, Write | Edit | Revert):
        raise InvalidCaseError("a revert needs a step that writes rows")
    before = replace(after, rows=after.stored(after.back(1).rows))
    old, new = forms(before), forms(after)
    keys = {key for key in old | new if old.get(key) != new.get(key)}
    if not keys:
        raise InvalidCaseError("a revert needs a step that changed a row")

    def under(later: "State", earlier: "State") -> "State":
        if isinstance(later.made_by, Alteration):
            return changed(earlier, later.made_by)
        return replace(later, rows=later.stored(earlier.rows))

    for steps_back in reversed(range(revert.steps_back)):
        later = state.back(steps_back)
        before, after = under(later, before), under(later, after)
        expected, found = forms(after), forms(later)
        if isinstance(later.made_by, Restore | Revert) or any(expected.get(key) != found.get(key) for key in keys):
            raise InvalidCaseError("a revert needs rows that no later step has changed")
    kept = [row for row in state.rows if row[KEY] not in keys]
    if state.memory and (earlier := state.back(revert.steps_back + 1).memory):
        removed = {key: sequence for key, sequence in state.memory.removed.items() if key not in keys}
        removed |= {key: sequence for key, sequence in earlier.removed.items() if key in keys}
        state = replace(state, memory=replace(state.memory, removed=removed))
    return state.holding(kept + [row for row in before.rows if row[KEY] in keys])
