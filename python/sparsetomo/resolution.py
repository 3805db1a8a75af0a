"""How well a scan's readings constrain each pixel, before any object is imaged."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo import _core
from sparsetomo._arguments import as_number
from sparsetomo.antennas import LineSources
from sparsetomo.forward import incident_field
from sparsetomo.grid import Grid
from sparsetomo.measurement import Measurement
from sparsetomo.scan import Medium, Setup

# These keep the dense algebra under a second. Larger scans are sampled.
_PIXELS = 40
_MAX_FREQUENCIES = 12
_MAX_READINGS = 4000


def compute_resolution(data: Measurement, grid: Grid, noise: float) -> NDArray[np.float64]:
    """`resolution_map` of a 2-D scan on a given grid."""
    from scipy.ndimage import distance_transform_edt, map_coordinates

    data = data.apply_calibration().replace(grid=grid, reference=None)
    noise = as_number(noise, "noise")
    if not 1e-4 <= noise <= 1:
        raise ValueError(f"noise must be from 0.0001 to 1, not {noise}")
    scale = _PIXELS / max(grid.shape)
    ny, nx = (max(2, round(count * scale)) for count in grid.shape)
    coarse = grid.replace(shape=(ny, nx), pixel=grid.pixel / scale, radius=None)
    points = np.stack(np.meshgrid(coarse.x, coarse.y), axis=-1)
    radius = max(grid.radius or np.inf, coarse.pixel)
    inside = np.linalg.norm(points - grid.center, axis=-1) <= radius
    if wall := data.setup.enclosure:
        inside &= np.linalg.norm(points, axis=-1) < 0.999 * wall.radius

    # With J the Born Jacobian and N = Re(J^H J), the best linear estimate of a white object is
    # R times it, where R = (N + d I)^-1 N and d = noise^2 trace(N) / readings. R's diagonal
    # counts the values resolved in a pixel, so pixel / sqrt(R_pp) is the side of one such cell.
    jacobian = _compute_born_jacobian(data, points[inside])
    normal = jacobian.T @ jacobian
    damping = noise**2 * np.trace(normal) / len(jacobian)
    resolved = 1 - damping * np.diag(np.linalg.inv(normal + damping * np.eye(len(normal))))
    size = np.zeros(inside.shape)
    size[inside] = coarse.pixel / np.sqrt(np.maximum(resolved, 1e-9))

    nearest = distance_transform_edt(~inside, return_distances=False, return_indices=True)
    rows, columns = (grid.y - coarse.y[0]) / coarse.pixel, (grid.x - coarse.x[0]) / coarse.pixel
    indices = np.meshgrid(rows, columns, indexing="ij")
    size = map_coordinates(size[tuple(nearest)], indices, order=1, mode="nearest")
    return np.where(grid.region, size, np.nan)


def _compute_electric_field(setup: Setup) -> NDArray[np.complex128]:
    """E^i at the receivers of one frequency: (component, transmitter, receiver)."""
    field = incident_field(setup)[0].T
    if setup.polarization == "TM":
        return field[None]
    # In TE, E is grad H_z / k turned by a right angle, which no dot product depends on.
    wavenumber = setup.wavenumbers[0]
    step = min(1e-2 / abs(wavenumber), 1e-4 * np.ptp(setup.receivers))
    shifted = [setup.replace(receivers=setup.receivers + offset) for offset in step * np.eye(2)]
    return np.array([incident_field(one)[0].T - field for one in shifted]) / (step * wavenumber)


def _compute_born_jacobian(data: Measurement, points: Any) -> NDArray[np.float64]:
    """Weighted rows f^2 g(receiver, point) E^i(point): the real parts, then the imaginary."""
    setup, rng = data.setup, np.random.default_rng(0)
    weights = data.measured if data.weights is None else data.measured * data.weights
    used = np.flatnonzero(weights.any(axis=(1, 2)))
    used = used[np.linspace(0, len(used) - 1, min(len(used), _MAX_FREQUENCIES)).round().astype(int)]
    media = [*setup._tabulate_material(setup.background, "background"), setup.frequencies]
    _core.require_memory(64 * _MAX_READINGS * len(points), "the resolution map")
    blocks = []
    for index in used:
        permittivity, conductivity, hertz = (values[index] for values in media)
        single = setup.replace(frequencies=hertz, background=Medium(permittivity, conductivity))
        transmitted, received = (
            _compute_electric_field(single.replace(transmitters=sources, receivers=points))
            for sources in (setup.transmitters, LineSources(setup.receivers))
        )
        pairs = rng.permutation(np.argwhere(weights[index]))[: _MAX_READINGS // len(used)]
        receiver, transmitter = pairs.T
        products = (received[:, receiver] * transmitted[:, transmitter]).sum(axis=0)
        rows = weights[index, receiver, transmitter, None] * products
        # Without weights, each frequency is taken to have the same relative error.
        blocks.append(rows / np.linalg.norm(rows) if data.weights is None else rows * hertz**2)
    stacked = np.concatenate(blocks)
    return np.concatenate([stacked.real, stacked.imag]) / abs(stacked).max()
