"""The faults and limits of Spark."""

from . import PeerFault

FAULTS: list[PeerFault] = []
