"""The paper's computations as one would write them with dense NumPy and SciPy."""

import numpy as np
import scipy.linalg
import scipy.special

SWEEPS, FISTA_STEPS = 30, 100


def _list_centers(grid):
    return np.stack(np.meshgrid(grid.x, grid.y), -1).reshape(-1, 2)


def _evaluate_green(wavenumber, first, second):
    distances = np.linalg.norm(first[:, None] - second, axis=2)
    return 0.25j * scipy.special.hankel1(0, wavenumber * distances)


def compute_green_matrices(grid, setup):
    """Richmond's pulse basis: Hankel functions for G_S and one row of G_D, then a gather."""
    k, centres = setup.wavenumbers[0].real, _list_centers(grid)
    size = k * grid.pixel / np.sqrt(np.pi)
    strength = 2 * np.pi * size * scipy.special.j1(size)
    own = 0.5j * np.pi * size * scipy.special.hankel1(1, size) - 1
    row = np.append(own, strength * _evaluate_green(k, centres[:1], centres[1:])).reshape(
        grid.shape
    )
    dy, dx = (np.abs(np.subtract.outer(np.arange(n), np.arange(n))) for n in grid.shape)
    domain = row[dy[:, None, :, None], dx[None, :, None, :]].reshape(len(centres), -1)
    return domain, strength * _evaluate_green(k, setup.receivers, centres)


def compute_incident_field(grid, setup):
    return _evaluate_green(setup.wavenumbers[0], _list_centers(grid), setup.transmitters.positions)


def fit_total_field(domain, receivers, incident, scattered, contrast, alpha):
    """The normal equations of the paper's cost, by Cholesky."""
    state, data = np.eye(len(contrast)) - domain * contrast, receivers * contrast
    normal = alpha**2 * (state.conj().T @ state) + (1 - alpha**2) * (data.conj().T @ data)
    right = alpha**2 * (state.conj().T @ incident) + (1 - alpha**2) * (data.conj().T @ scattered)
    return scipy.linalg.cho_solve(scipy.linalg.cho_factor(normal, check_finite=False), right)


def solve_als(data, grid, dictionary, noise, alpha=0.1):
    """The permittivity after plain alternation, with the l1 weight at the noise."""
    domain, receivers = compute_green_matrices(grid, data.setup)
    incident, scattered = compute_incident_field(grid, data.setup), data.scattered[0]
    kernel = alpha**2 * (domain.conj().T @ domain) + (1 - alpha**2) * (
        receivers.conj().T @ receivers
    )
    deviation = noise * np.sqrt(np.mean(np.abs(scattered) ** 2) / 2)
    code, probe = np.zeros(dictionary.shape[1]), np.ones(dictionary.shape[1])
    for _ in range(SWEEPS):
        field = fit_total_field(domain, receivers, incident, scattered, dictionary @ code, alpha)
        curvature = (kernel * (field.conj() @ field.T)).real.copy()
        back = alpha**2 * (domain.conj().T @ (field - incident))
        back += (1 - alpha**2) * (receivers.conj().T @ scattered)
        pull = (field.conj() * back).real.sum(1)
        for _ in range(3):  # The power method, continued from the last sweep.
            probe = (curvature @ (dictionary @ (probe / np.linalg.norm(probe)))) @ dictionary
        step, some = 0.9 / np.linalg.norm(probe), dictionary[:, ::256]
        threshold = step * deviation * np.sqrt(np.mean(np.sum(some * (curvature @ some), 0)))
        point = code
        for count in range(1, FISTA_STEPS + 1):
            moved = point + step * ((pull - curvature @ (dictionary @ point)) @ dictionary)
            last, code = code, moved - moved.clip(-threshold, threshold)
            point = code + (count - 1) / (count + 2) * (code - last)
    return 1 + (dictionary @ code).clip(0).reshape(grid.shape)
