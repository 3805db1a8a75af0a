"""Dictionaries learned from samples."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsetomo import _core
from sparsetomo._arguments import as_count, as_number, as_threads, broadcast_argument
from sparsetomo._progress import Progress, open_progress_hook
from sparsetomo.sparse._arrays import Array, as_contiguous, as_floats
from sparsetomo.sparse.dictionary import Dictionary

_DEFAULT = _core.LearnOptions()


def learn_dictionary(
    samples: ArrayLike | Iterator[ArrayLike],
    atoms: int = _DEFAULT.atoms,
    penalty: float | None = None,
    epochs: int = _DEFAULT.epochs,
    seed: int = _DEFAULT.seed,
    *,
    known: ArrayLike | None = None,
    count: int | None = None,
    batch: int | None = None,
    nonnegative: bool = False,
    threads: int | None = None,
    progress: Progress = None,
) -> Dictionary:
    """Learn unit atoms D that minimise the mean of 0.5 |y - D s|^2 + penalty |s|_1 over samples y.

    This is the online method of Mairal, Bach, Ponce and Sapiro (2009).

    Args:
        samples: real or complex, one a row: (n, length), or (n, ny, nx) and so on, which sets the
            dictionary's `signal_shape`. Or an iterator of such arrays in random order, which is
            read once and never held in memory as a whole.
        atoms: how many to learn.
        penalty: the l1 weight, in the units of the samples. By default 0.15 times the RMS norm
            of those in the first batch.
        epochs: passes over an array of samples, each in a new random order.
        seed: the same seed gives the same atoms, whatever the number of threads.
        known: for an array, false where an entry is missing. Such entries may hold NaN.
        count: for an iterator, how many samples to expect; it sizes the batches and the bar.
        batch: samples coded between updates of the atoms; chosen by default.
        nonnegative: keep the samples' coefficients at or above zero; for real data only.
        threads: how many to use; all by default.
        progress: True or False for a bar, or a callable (stage, done, total).
    """
    options = _core.LearnOptions(
        as_count(atoms, "atoms"),
        None if penalty is None else as_number(penalty, "penalty"),
        as_count(epochs, "epochs"),
        0 if batch is None else as_count(batch, "batch"),
        as_count(seed, "seed", minimum=0),
        bool(nonnegative),
    )
    with open_progress_hook(progress) as hook:
        core_arguments = options, as_threads(threads), hook
        if not isinstance(samples, Iterator):
            if count is not None:
                raise ValueError("count is for an iterator of samples, not for an array")
            return _learn_from_array(_as_samples(samples), known, core_arguments)
        if known is not None:
            raise ValueError("known needs an array of samples, not an iterator")
        expected = 0 if count is None else as_count(count, "count")
        return _learn_from_stream(map(_as_samples, samples), expected, core_arguments)


def _as_samples(source: Any) -> Array:
    samples = as_floats(source, "samples")
    if samples.ndim < 2:
        raise ValueError(f"samples must hold one sample a row, not have shape {samples.shape}")
    return samples


def _learn_from_array(
    samples: Array, known: ArrayLike | None, core_arguments: tuple[Any, ...]
) -> Dictionary:
    if samples.size == 0:
        raise ValueError("samples is empty")
    rows, mask = as_contiguous(samples.reshape(len(samples), -1), samples.dtype), None
    if known is not None:
        mask = np.asarray(known)
        if mask.dtype != bool:
            raise ValueError(f"known must be a boolean array, not {mask.dtype}")
        mask = as_contiguous(
            broadcast_argument(mask, samples.shape, "known").reshape(rows.shape), np.uint8
        )
    return Dictionary(_core.learn_from_matrix(rows, mask, *core_arguments), samples.shape[1:])


def _learn_from_stream(
    chunks: Iterator[Array], count: int, core_arguments: tuple[Any, ...]
) -> Dictionary:
    chunks = (chunk for chunk in chunks if chunk.size)
    first = next(chunks, None)
    if first is None:
        raise ValueError("samples is empty")
    shape, dtype = first.shape[1:], first.dtype

    def flatten_chunk(chunk: Array) -> Array:
        if chunk.shape[1:] != shape:
            raise ValueError(f"samples must all have one shape, not {shape} and {chunk.shape[1:]}")
        if chunk.dtype.kind == "c" and dtype.kind != "c":
            raise ValueError("samples began real, and later ones are complex")
        return chunk.reshape(len(chunk), -1)

    rows = map(flatten_chunk, itertools.chain([first], chunks))
    matrix = _core.learn_from_stream(lambda: next(rows, None), dtype.char, count, *core_arguments)
    return Dictionary(matrix, shape)
