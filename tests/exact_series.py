"""Exact fields of a centred cylinder, in open space or inside a circular wall."""

import numpy as np
from scipy import special

import sparsetomo as st

ORDERS = np.arange(-45, 46)


def compute_relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def evaluate_waves(k, radius, polarization):
    """The two continuous quantities (axis 0) of J_n and H_n (axis 1) at a radius."""
    scale, z = k if polarization == "TM" else 1 / k, k * radius
    values = [special.jv(ORDERS, z), special.hankel1(ORDERS, z)]
    return np.array([values, [scale * special.jvp(ORDERS, z), scale * special.h1vp(ORDERS, z)]])


def match_boundary(waves, field):
    """The amplitudes of J_n and H_n, up to a common factor, that continue `field`."""
    (j, h), (j_slope, h_slope) = waves
    return np.array([h_slope * field[0] - h * field[1], j * field[1] - j_slope * field[0]])


def make_metal_field(polarization):
    return (0, 1) if polarization == "TM" else (1, 0)


def compute_wall_reflection(setup):
    wall, polarization = setup.enclosure, setup.polarization
    if wall is None:
        return 0
    field = make_metal_field(polarization)
    if isinstance(wall, st.DielectricWall):
        k_air = 2 * np.pi * setup.frequencies[0] / 299_792_458
        k_wall, outer = k_air * np.sqrt(wall.permittivity + 0j), wall.radius + wall.thickness
        outgoing = evaluate_waves(k_air, outer, polarization)[:, 1]
        amplitudes = match_boundary(evaluate_waves(k_wall, outer, polarization), outgoing)
        field = (evaluate_waves(k_wall, wall.radius, polarization) * amplitudes).sum(1)
    j, h = match_boundary(evaluate_waves(setup.wavenumbers[0], wall.radius, polarization), field)
    return j / h


def evaluate_harmonics(setup, points, sign, reflection, outgoing=1):
    position = (points @ [1, 1j])[:, None]
    z = setup.wavenumbers[0] * abs(position)
    radial = outgoing * special.hankel1(ORDERS, z) + reflection * special.jv(ORDERS, z)
    return radial * np.exp(sign * 1j * ORDERS * np.angle(position))


def compute_wall_field(setup):
    """What the wall adds to the readings of the empty tank."""
    received = evaluate_harmonics(setup, setup.receivers, 1, compute_wall_reflection(setup), 0)
    return 0.25j * received @ evaluate_harmonics(setup, setup.transmitters.positions, -1, 1, 0).T


def compute_cylinder_field(setup, radius, contrast, core_radius=None):
    """The scattered field, from the continuity of each harmonic.

    A contrast of None is metal. A dielectric may have a metal core.
    """
    k, polarization = setup.wavenumbers[0], setup.polarization
    field = make_metal_field(polarization)
    if contrast is not None:
        inner, amplitudes = k * np.sqrt(1 + contrast + 0j), [[1], [0]]
        if core_radius is not None:
            amplitudes = match_boundary(evaluate_waves(inner, core_radius, polarization), field)
        field = (evaluate_waves(inner, radius, polarization) * amplitudes).sum(1)
    j, h = match_boundary(evaluate_waves(k, radius, polarization), field)
    reflection = compute_wall_reflection(setup)
    if isinstance(setup.transmitters, st.PlaneWaves):
        incoming = 1j**ORDERS * np.exp(-1j * ORDERS * setup.transmitters.angles[:, None])
    else:
        incoming = 0.25j * evaluate_harmonics(setup, setup.transmitters.positions, -1, reflection)
    received = evaluate_harmonics(setup, setup.receivers, 1, reflection)
    return (received * h / (j - h * reflection)) @ incoming.T
