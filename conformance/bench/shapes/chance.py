"""Ways to draw a choice."""

from collections.abc import Sequence
from math import exp, log
from typing import TypeVar

from numpy.random import Generator

T = TypeVar("T")


def one_of(random: Generator, options: Sequence[T]) -> T:
    return options[int(random.integers(len(options)))]


def weighted(random: Generator, weights: dict[T, float]) -> T:
    total = sum(weights.values())
    return list(weights)[int(random.choice(len(weights), p=[weight / total for weight in weights.values()]))]


def log_uniform(random: Generator, low: float, high: float) -> float:
    return exp(random.uniform(log(low), log(high)))
