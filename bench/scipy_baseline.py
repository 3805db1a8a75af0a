"""A vector volume integral solver in SciPy, the baseline for the speed of 3-D simulation.

It has the kernel of `st.simulate`, single precision, `scipy.fft` on all cores with the zero
padding pruned, and COCG to the same tolerance. It takes voxel means as they are, with no edge
correction, and dipole antennas only.
"""

import itertools

import numpy as np
import scipy.fft
from numpy.typing import NDArray

import sparsetomo as st

type Field = NDArray[np.complex64]  # (source, component, z, y, x)

SMOOTHING = 1.3  # of the kernel's truncation, in voxels
MAX_ITERATIONS = 2000


def compute_kernel_spectrum(shape: tuple[int, ...], k: complex) -> dict[tuple[int, int], Field]:
    """Entries of (k^2 + grad div) g on the doubled grid's frequencies; `k` is per voxel.

    g is truncated beyond the grid's diagonal, which makes its transform smooth (Vico et al. 2016).
    """
    margin = 4 * SMOOTHING
    radius = np.linalg.norm(shape) + margin
    halves = [scipy.fft.next_fast_len(int(n + radius + margin) // 2 + 1) for n in shape]
    frequencies = np.ix_(*(np.pi * np.arange(half + 1) / half for half in halves))
    s = np.sqrt(sum(axis**2 for axis in frequencies))
    truncation = 1j * k * radius * np.sinc(radius * s / np.pi) - np.cos(radius * s)
    window = np.exp(1j * k * radius + 0.5 * SMOOTHING**2 * (k**2 - s**2))
    scalar = (1 + truncation * window) / (s**2 - k**2)
    spectrum = {}
    for c, d in itertools.combinations_with_replacement(range(3), 2):
        entry = scalar * ((c == d) * k**2 - frequencies[2 - c] * frequencies[2 - d])
        entry = entry.astype(np.complex64)
        for axis, n in enumerate(shape):
            entry = np.moveaxis(entry, axis, 0)
            zero = np.zeros_like(entry[:1])
            if c != d and 2 - axis in (c, d):
                offsets = 1j * scipy.fft.idst(entry[1:-1], 1, axis=0, workers=-1)[: n - 1]
                parts = [zero, offsets, zero, -offsets[::-1]]
            else:
                offsets = scipy.fft.idct(entry, 1, axis=0, workers=-1)[:n]
                parts = [offsets, zero, offsets[:0:-1]]
            entry = np.moveaxis(np.concatenate(parts), 0, axis)
        spectrum[c, d] = spectrum[d, c] = scipy.fft.fftn(entry, workers=-1)
    return spectrum


def convolve_currents(spectrum: dict[tuple[int, int], Field], currents: Field) -> Field:
    """The fields of `currents`, one source at a time so that the padded arrays stay small."""
    fields = np.empty_like(currents)
    shape = currents.shape[2:]
    for source, values in enumerate(currents):
        for axis in (1, 2, 3):
            values = scipy.fft.fft(values, 2 * shape[axis - 1], axis, workers=-1)
        for c in range(3):
            product = spectrum[c, 0] * values[0]
            product += spectrum[c, 1] * values[1]
            product += spectrum[c, 2] * values[2]
            for axis in (2, 1, 0):
                product = scipy.fft.ifft(product, axis=axis, overwrite_x=True, workers=-1)
                product = product[(slice(None),) * axis + (slice(shape[axis]),)]
            fields[source, c] = product
    return fields


def solve_total_fields(
    spectrum: dict[tuple[int, int], Field], contrast: Field, incident: Field, tolerance: float
) -> Field:
    """COCG in the form u^T contrast v, to a relative residual of `tolerance` in the object."""

    def compute_dots(a: Field, b: Field) -> Field:
        return (a * b).sum((1, 2, 3, 4), keepdims=True)

    def compute_norms(a: Field) -> NDArray[np.float32]:
        return np.linalg.norm(a[:, :, support].reshape(len(a), -1), axis=1)

    support = contrast != 0
    total, thresholds = incident.copy(), tolerance * compute_norms(incident)
    residual = convolve_currents(spectrum, contrast * incident)
    direction, rho = residual.copy(), compute_dots(contrast * residual, residual)
    active = np.arange(len(incident))
    for _ in range(MAX_ITERATIONS):
        is_active = compute_norms(residual) > thresholds[active]
        if not is_active.any():
            return total
        if not is_active.all():
            active, residual, direction, rho = (
                values[is_active] for values in (active, residual, direction, rho)
            )
        currents = contrast * direction
        product = direction - convolve_currents(spectrum, currents)
        alpha = rho / compute_dots(currents, product)
        total[active] += alpha * direction
        residual -= alpha * product
        previous_rho, rho = rho, compute_dots(contrast * residual, residual)
        direction = residual + rho / previous_rho * direction
    raise RuntimeError(f"COCG did not reach tolerance {tolerance} in {MAX_ITERATIONS} iterations")


def compute_dipole_fields(dipoles: st.Dipoles, grid: st.Grid, k: complex) -> Field:
    points = np.array(np.meshgrid(grid.z, grid.y, grid.x, indexing="ij")[::-1], np.float32)
    fields = np.empty((len(dipoles.positions), *points.shape), np.complex64)
    for field, position, axis in zip(fields, dipoles.positions, dipoles.axes, strict=True):
        position, axis = np.array([position, axis], np.float32)[..., None, None, None]
        distance = np.linalg.norm(points - position, axis=0)
        unit, inverse = (points - position) / distance, 1 / (1j * k * distance)
        near = inverse * (inverse - 1)
        field[:] = (1 + near) * axis - (1 + 3 * near) * (unit * axis).sum(0) * unit
        field *= np.exp(1j * k * distance) / (4 * np.pi * distance)
    return fields


def simulate_baseline(
    permittivity: NDArray[np.inexact], grid: st.Grid, setup: st.Setup, tolerance: float = 1e-4
) -> NDArray[np.complex64]:
    """The scattered field (receiver, transmitter) of a complex permittivity at one frequency."""
    k = complex(setup.wavenumbers.item())
    background = (k * 299_792_458 / (2 * np.pi * setup.frequencies.item())) ** 2
    contrast = (permittivity / background - 1).astype(np.complex64)
    contrast[abs(contrast) < 1e-6] = 0
    incident = compute_dipole_fields(setup.transmitters, grid, k)
    receiving = (
        incident
        if setup.receivers is setup.transmitters
        else compute_dipole_fields(setup.receivers, grid, k)
    )
    spectrum = compute_kernel_spectrum(grid.shape, k * grid.pixel)
    currents = contrast * solve_total_fields(spectrum, contrast, incident, tolerance)
    integrals = receiving.reshape(len(receiving), -1) @ currents.reshape(len(currents), -1).T
    return k**2 * grid.pixel**3 * integrals
