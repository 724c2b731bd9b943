"""What an engine must offer to take part."""

from abc import ABC, abstractmethod
from pathlib import Path

import pyarrow as pa

from ..model import State
from ..predicates import Predicate
from ..steps import OURS, Capture, Operation

ROW_ID = "_row_id"


class Engine(ABC):
    """Any exception from a call is the engine's failure."""

    name: str

    def offers(self, operation: Operation) -> bool:
        """Says whether the engine has a call for the operation at all."""
        return self.name == OURS or not isinstance(operation, Capture)

    @abstractmethod
    def perform(self, table: Path, operation: Operation, after: State, restored_version: int) -> None:
        """Takes one step. The engine may use the schema and layout of `after`, but never its rows."""

    @abstractmethod
    def scan(self, table: Path, state: State, where: Predicate | None, version: int | None) -> pa.Table:
        """Returns the rows, and the column ROW_ID too if the table and the engine have row ids."""

    @abstractmethod
    def changes(self, table: Path, first_version: int) -> pa.Table:
        """Returns the change feed up to the latest version."""

    def forget(self) -> None:  # noqa: B027
        """Drops what the engine remembers of any log, which has been changed behind its back."""
