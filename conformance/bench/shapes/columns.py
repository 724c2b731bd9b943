"""Descriptions of columns, and their values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from shapes.text import Integers, offsets_of, texts, zipf

FIRST_DAY, DAYS = 16_436, 3_650
DAY_MICROSECONDS = 86_400_000_000
MAP_KEYS = 64


def decimals(unscaled: Integers, kind: pa.DataType, high: Integers | None = None) -> pa.Array:
    """High gives the upper 64 bits of values that need them."""
    words = np.stack([unscaled, unscaled >> 63 if high is None else high], axis=1)
    return pa.Array.from_buffers(kind, len(unscaled), [None, pa.py_buffer(words)])


def null_mask(random: Generator, share: float, count: int) -> pa.Array | None:
    return pa.array(random.random(count, dtype=np.float32) < share) if share else None


@dataclass(frozen=True)
class Leaf:
    type: pa.DataType
    cardinality: str = "unique"  # or constant, low, skewed or high; unique as far as the type and digits allow
    nulls: float = 0
    order: str = "random"  # or sorted or clustered
    digits: int = 18  # the most that a number has
    text: str = "words"  # or codes, prose, tokens or bytes
    length: int = 16

    @property
    def is_text(self) -> bool:
        return self.type in (pa.string(), pa.binary())

    def width(self) -> float:
        """The bytes that a value takes in Arrow, on average."""
        return 4 + self.length * (1 - self.nulls) if self.is_text else float(self.type.bit_width / 8)

    def values(self, random: Generator, count: int) -> pa.Array:
        distinct = self.distinct(random, count)
        pool, mask = self.pool(random, distinct), null_mask(random, self.nulls, count)
        if self.cardinality == "unique":
            ranks = np.arange(count)
        else:
            ranks = (
                zipf(random, count, distinct) if self.cardinality == "skewed" else random.integers(0, distinct, count)
            )
        if self.order != "random":
            pool, ranks = pool.sort(), np.sort(ranks)
        if self.order == "clustered":
            ranks = ranks[shuffled_runs(random, count)]
        return pool.take(ranks if mask is None else pc.if_else(mask, None, ranks))

    def distinct(self, random: Generator, count: int) -> int:
        low = int(2 ** random.uniform(1, 7))
        counts = {"constant": 1, "low": low, "skewed": count // 20, "high": count // 4, "unique": count}
        return max(1, counts[self.cardinality])

    def pool(self, random: Generator, count: int) -> pa.Array:
        kind = self.type
        if self.is_text:
            return texts(random, self.text, self.length, count).view(kind)
        if pa.types.is_boolean(kind):
            return pa.array(np.arange(count) % 2 == 0)
        if pa.types.is_integer(kind):
            limit = min(10**self.digits, 2 ** (kind.bit_width - 1))
            return pa.array(random.integers(-limit // 8, limit, count), kind)
        if pa.types.is_floating(kind):
            numbers = random.normal(100, 50, count)
            return pa.array(numbers.round(2) if self.digits < 7 else numbers).cast(kind)
        if pa.types.is_decimal(kind):
            digits = min(self.digits, kind.precision)
            limit = 10 ** min(digits, 18)
            high = random.integers(0, 10**digits >> 64, count) if digits > 19 else None
            return decimals(random.integers(-limit // 8, limit, count), kind, high)
        if pa.types.is_date(kind):
            return pa.array(random.integers(FIRST_DAY, FIRST_DAY + DAYS, count, dtype=np.int32), kind)
        times = random.integers(FIRST_DAY * DAY_MICROSECONDS, (FIRST_DAY + DAYS) * DAY_MICROSECONDS, count)
        return pa.array(times - times % 1_000_000 if self.digits < 7 else times, kind)


def shuffled_runs(random: Generator, count: int) -> Integers:
    """A permutation that keeps runs of neighbours together."""
    run = max(1, count // 200)
    positions = (random.permutation(-(-count // run))[:, None] * run + np.arange(run)).ravel()
    return positions[positions < count]


@dataclass(frozen=True)
class Struct:
    fields: dict[str, Column]
    nulls: float = 0

    def width(self) -> float:
        return sum(field.width() for field in self.fields.values())

    def values(self, random: Generator, count: int) -> pa.Array:
        children = [field.values(random, count) for field in self.fields.values()]
        return pa.StructArray.from_arrays(children, list(self.fields), mask=null_mask(random, self.nulls, count))


@dataclass(frozen=True)
class Repeated:
    """A list, or with a type of key, a map."""

    element: Column
    length: int
    nulls: float = 0
    key: pa.DataType | None = None

    def width(self) -> float:
        return 4 + self.length * (1 - self.nulls) * (self.element.width() + (8 if self.key else 0))

    def values(self, random: Generator, count: int) -> pa.Array:
        lengths, mask = random.integers(0, 2 * self.length + 1, count), null_mask(random, self.nulls, count)
        if mask is not None:
            lengths[mask.to_numpy(zero_copy_only=False)] = 0
        starts = offsets_of(lengths)
        offsets, elements = pa.array(starts, pa.int32()), self.element.values(random, int(starts[-1]))
        if self.key is None:
            return pa.ListArray.from_arrays(offsets, elements, mask=mask)
        # Consecutive numbers from a random start, so that no map repeats a key.
        numbers = np.arange(starts[-1]) + np.repeat(random.integers(0, MAP_KEYS, count) - starts[:-1], lengths)
        keys = pa.array(numbers).cast(self.key)
        if self.key == pa.string():
            keys = pc.binary_join_element_wise("key", keys, "")
        return pa.MapArray.from_arrays(offsets, keys, elements, mask=mask)


Column = Leaf | Struct | Repeated
