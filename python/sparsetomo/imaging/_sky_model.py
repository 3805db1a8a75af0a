"""Visibilities as a linear function of a sky of Gaussian components. Lengths are in pixels."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparsetomo import _core
from sparsetomo._extras import import_extra

type Array = NDArray[Any]

# A Gaussian of this standard deviation covers one pixel, so it is modelled as a point source.
POINT_SOURCE_WIDTH = 0.25
# Relative to the largest visibility, on all but the largest lattices.
NUFFT_TOLERANCE = 3e-5
# Gaussians this many standard deviations apart sum to a constant, within 0.2 %.
_LATTICE_SPACING = 1.6
# The wider atoms are the finest ones convolved with Gaussians of this many lattice spacings.
_SCALE_FACTORS = (1, 2, 4)
# FISTA runs _ITERATION_SCALE / sqrt(lattice size) iterations, within this range: the baselines
# barely resolve a coarse lattice, so it converges most slowly.
_ITERATION_RANGE = (120, 600)
_ITERATION_SCALE = 25_000
# The total weight in a square of this many uv cells a side is capped at this ratio to the median.
_DENSITY_CELL, _MAX_DENSITY_RATIO = 2, 4
# With less work than this, another thread costs the transform more than it saves.
_SAMPLES_PER_THREAD = 50_000


def _assign_uv_cells(uv: Array, shape: tuple[int, int], side: float) -> Array:
    """The index of each sample's square of `side` uv cells, among the occupied squares."""
    cells = np.round(uv * shape[::-1] / side)
    return np.unique(cells[:, 0] + 1j * cells[:, 1], return_inverse=True)[1]


class VisibilitySamples(NamedTuple):
    """Baselines (n, 2) in cycles a pixel, their visibilities, and their weights."""

    uv: Array
    values: Array
    weights: Array

    def merge_nearby(self, shape: tuple[int, int], within: float) -> VisibilitySamples:
        """Weighted means of the samples in each square of `within` uv cells a side."""
        # A real sky has V(-u, -v) = conj V(u, v).
        flipped = self.uv[:, 0] < 0
        uv = np.where(flipped[:, None], -self.uv, self.uv)
        values = np.where(flipped, self.values.conj(), self.values)
        cell = _assign_uv_cells(uv, shape, within)
        weights = np.bincount(cell, self.weights)
        u, v, real, imaginary = (
            np.bincount(cell, self.weights * part) / weights
            for part in (*uv.T, values.real, values.imag)
        )
        return VisibilitySamples(np.column_stack([u, v]), real + 1j * imaginary, weights)

    def cap_weight_density(self, shape: tuple[int, int]) -> VisibilitySamples:
        """Cap the weights in densely sampled regions, which would make FISTA ill-conditioned."""
        cell = _assign_uv_cells(self.uv, shape, _DENSITY_CELL)
        density = np.bincount(cell, self.weights)
        weights = (
            self.weights * np.minimum(1, _MAX_DENSITY_RATIO * np.median(density) / density)[cell]
        )
        return self._replace(weights=weights / weights.mean())

    @property
    def power(self) -> float:
        """The mean weighted square, which merging leaves unchanged for white noise alone."""
        return float(np.mean(self.weights * abs(self.values) ** 2))


class SkyFit(NamedTuple):
    image: Array
    residual: VisibilitySamples


def _make_lattice(extent: float, spacing: float) -> Array:
    count = int(np.ceil(extent / spacing))
    return (np.arange(count) - count // 2) * spacing


def _evaluate_gaussians(points: Array, centres: Array, deviation: float) -> Array:
    """Gaussians of unit sum at `points`, one a column."""
    exponents = 0.5 * ((points[:, None] - centres) / deviation) ** 2
    exponents -= exponents.min(axis=0)
    profiles = np.where(exponents < 20, np.exp(-exponents), 0)
    return (profiles / profiles.sum(axis=0)).astype(np.float32)


class GaussianSkyModel:
    """The dictionary of Gaussians of deviation `width` and wider, as the baselines see it.

    The finest atoms lie on a lattice as coarse as their width allows, so the cost follows the
    array's resolution and not the number of pixels. Each atom has unit norm in the data.
    """

    def __init__(
        self, samples: VisibilitySamples, shape: tuple[int, int], width: float, threads: int
    ):
        finufft = import_extra("finufft", "imaging")
        spacing = max(1.0, _LATTICE_SPACING * width)
        axes = [_make_lattice(size, spacing) for size in shape]
        self._samples = samples
        self._shape = len(axes[0]), len(axes[1])
        self._synthesis = [
            _evaluate_gaussians(_make_lattice(size, 1), axis, width)
            for size, axis in zip(shape, axes, strict=True)
        ]
        decay = -2 * np.pi**2 * np.sum(samples.uv**2, axis=1)
        self._taper = np.exp(decay * (width**2 if width > POINT_SOURCE_WIDTH else 0))
        gain = np.sqrt(samples.weights) * self._taper
        self._gain = gain.astype(np.float32)
        self._signal = (np.sqrt(samples.weights) * samples.values).astype(np.complex64)

        self._scales = []
        for scale in _SCALE_FACTORS:
            row_basis, column_basis = (
                _evaluate_gaussians(axis, axis[::scale], scale * spacing) for axis in axes
            )
            norm = np.linalg.norm(gain * np.exp(decay * (scale * spacing) ** 2))
            # An atom that is nearly in the null space would amplify noise.
            if norm > 0.05 * np.linalg.norm(gain):
                self._scales.append((row_basis / np.float32(norm), column_basis))
        self._finest_gain = np.float32(1 / max(float(np.linalg.norm(gain)), 1e-20))
        sizes = [
            row_basis.shape[1] * column_basis.shape[1] for row_basis, column_basis in self._scales
        ]
        self._scale_offsets = np.cumsum([np.prod(self._shape), *sizes])

        threads = min(threads, 1 + (len(gain) + int(self._scale_offsets[0])) // _SAMPLES_PER_THREAD)
        # Rounding a baseline moves the phase at the lattice's edge; FINUFFT rejects a smaller eps.
        accuracy = max(NUFFT_TOLERANCE, max(self._shape) * float(np.finfo(np.float32).eps))
        options = {"eps": accuracy, "dtype": "complex64", "nthreads": threads}
        self._executor = ThreadPoolExecutor(1, "sparsetomo-nufft") if threads > 1 else None
        self._forward = self._call_finufft(finufft.Plan, 2, self._shape, isign=-1, **options)
        self._backward = self._call_finufft(finufft.Plan, 1, self._shape, isign=1, **options)
        angles = np.angle(np.exp(2j * np.pi * spacing * samples.uv.T[::-1]))
        for plan in (self._forward, self._backward):
            self._call_finufft(plan.setpts, *np.ascontiguousarray(angles, np.float32))

    def _call_finufft(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Make a multithreaded call on a thread that ends with this model.

        FINUFFT bundles its own OpenMP runtime, whose pool belongs to the calling thread. A child
        forked from a thread that owns such a pool would deadlock in its next transform.
        """
        if self._executor is None:
            return function(*arguments, **keywords)
        return self._executor.submit(function, *arguments, **keywords).result()

    def _compute_fluxes(self, code: Array) -> Array:
        fluxes = self._finest_gain * code[: self._scale_offsets[0]].reshape(self._shape)
        for (row_basis, column_basis), start, end in zip(
            self._scales, self._scale_offsets, self._scale_offsets[1:], strict=False
        ):
            fluxes += row_basis @ code[start:end].reshape(row_basis.shape[1], -1) @ column_basis.T
        return fluxes

    def apply(self, code: Array) -> Array:
        """The weighted visibilities of a code, as real and imaginary parts in turn."""
        predicted = self._call_finufft(
            self._forward.execute, self._compute_fluxes(code).astype(np.complex64)
        )
        return (self._gain * predicted).view(np.float32)

    def apply_adjoint(self, signal: Array) -> Array:
        weighted = self._gain * signal.view(np.complex64)
        dirty = self._call_finufft(self._backward.execute, weighted).real.copy()
        wider = (
            (row_basis.T @ dirty @ column_basis).ravel() for row_basis, column_basis in self._scales
        )
        return np.concatenate([self._finest_gain * dirty.ravel(), *wider])

    def fit(self, penalty: float, nonnegative: bool) -> SkyFit:
        """The lasso estimate after a fixed number of FISTA iterations."""
        signal, count = self._signal.view(np.float32), int(self._scale_offsets[-1])
        operator = len(signal), count, self.apply, self.apply_adjoint, np.ones(count)
        steps = int(np.clip(_ITERATION_SCALE / np.sqrt(self._scale_offsets[0]), *_ITERATION_RANGE))
        options = _core.SolveOptions(bool(nonnegative), 1e-3, steps)
        # The core is called directly because reaching the iteration limit is expected here.
        values, atoms, *_ = _core.encode("fista", operator, signal[None], penalty, options, 1, None)
        code = np.zeros(count, np.float32)
        code[atoms] = values
        fluxes = self._compute_fluxes(code)
        image = self._synthesis[0] @ fluxes @ self._synthesis[1].T
        predicted = self._taper * self._call_finufft(
            self._forward.execute, fluxes.astype(np.complex64)
        )
        return SkyFit(
            image.astype(float), self._samples._replace(values=self._samples.values - predicted)
        )
