"""Random strings, made a buffer at a time."""

from functools import cache

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from numpy.typing import NDArray

Integers = NDArray[np.int64]

WORDS, PHRASES = 20_000, 60_000
LETTERS = b"eeeeeetttttaaaaooooiiiinnnnssshhhrrrddllcumwfgypbvk"
ALPHABETS = {
    "codes": b"ABCDEFGHJKLMNPQRSTUVWXYZ0123456789",
    "tokens": b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_",
    "bytes": bytes(range(256)),
}
# The mean length of a piece of each vocabulary, with its space.
PIECE_BYTES = {"words": 5.5, "prose": 9.0}


def zipf(random: Generator, count: int, distinct: int) -> Integers:
    """Ranks below distinct, each about as common as the inverse of its rank."""
    ranks: Integers = np.exp(random.random(count) * np.log(distinct + 1)).astype(np.int64) - 1
    return np.minimum(ranks, distinct - 1)


def offsets_of(lengths: Integers) -> Integers:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def cut(data: pa.Buffer, offsets: Integers) -> pa.Array:
    return pa.Array.from_buffers(
        pa.binary(), len(offsets) - 1, [None, pa.array(offsets, pa.int32()).buffers()[1], data]
    )


def spelt(random: Generator, alphabet: bytes, lengths: Integers) -> pa.Array:
    offsets = offsets_of(lengths)
    picks = random.integers(0, len(alphabet), offsets[-1], dtype=np.uint8)
    return cut(pa.py_buffer(picks.tobytes().translate(alphabet.ljust(256))), offsets)


def joined(random: Generator, pieces: pa.Array, counts: Integers) -> pa.Array:
    starts = offsets_of(counts)
    _, offsets, data = pieces.take(zipf(random, starts[-1], len(pieces))).buffers()
    return cut(data, np.frombuffer(offsets, np.int32)[starts].astype(np.int64))


@cache
def vocabulary(kind: str) -> pa.Array:
    """Common words are short. Prose is made of phrases, which recur as they do in a language."""
    random = np.random.default_rng(0)
    if kind == "prose":
        return joined(random, vocabulary("words"), random.choice([1, 1, 2, 2, 3], PHRASES))
    lengths = 2 + np.log(np.arange(1, WORDS + 1)) * random.uniform(0.2, 0.9, WORDS)
    words = spelt(random, LETTERS, lengths.astype(np.int64)).to_pylist()
    return pa.array([word + b" " for word in words], pa.binary())


def texts(random: Generator, kind: str, length: int, count: int) -> pa.Array:
    """Binary values of about that length. All kinds but bytes are ASCII."""
    if kind in PIECE_BYTES:
        counts = np.rint(random.uniform(0.5, 1.5, count) * length / PIECE_BYTES[kind]).astype(np.int64)
        return joined(random, vocabulary(kind), np.maximum(counts, 1))
    return spelt(random, ALPHABETS[kind], np.full(count, length))
