"""Seeded families of scenes for tuning and scoring: irregular objects first.

Each scene is simulated on a grid three times finer than the one that it is imaged on.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import interpolate, ndimage

import sparsetomo as st
from sparsetomo.scan import loss_to_conductivity

REFINEMENT = 3
AIR = st.Setup(400e6, st.LineSources(st.ring(16, 3.0)), st.ring(32, 3.0))


def make_tank(count, radius, frequencies, medium):
    antennas = st.ring(count, radius)
    return st.Setup(frequencies, st.LineSources(antennas), antennas, medium)


class Scene(NamedTuple):
    data: st.Measurement
    truth: st.Maps

    def compute_error(self, result):
        """Contrast error in percent, |estimate - truth| / |truth - background|."""
        setup = self.data.setup
        loss = 1j / loss_to_conductivity(1.0, np.median(setup.frequencies))
        expected = self.truth.permittivity + loss * self.truth.conductivity
        error = result.permittivity + loss * result.conductivity - expected
        background = setup.medium.permittivity + loss * setup.medium.conductivity
        return 100 * np.linalg.norm(error) / np.linalg.norm(expected - background)


def draw_random_field(rng, points, length):
    """Gaussian, with unit variance and a correlation length in half widths of the grid."""
    field = ndimage.gaussian_filter(rng.normal(size=points.shape), length * len(points) / 2)
    return field / field.std()


def draw_level_set(rng, offsets, radius, roughness=0.1):
    """Below 1 inside an irregular outline."""
    angles = np.angle(offsets)
    waves = (rng.normal() / n * np.cos(n * angles + rng.uniform(0, 7)) for n in range(2, 7))
    return abs(offsets) / (radius * np.exp(2 * roughness * sum(waves)))


def draw_center(rng, radius):
    return radius * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())


# Each function returns the complex contrast at `points`, which span -1 to 1 along both axes.


def draw_smooth(rng, points):
    contrast = 0
    for _ in range(rng.integers(1, 4)):
        level = draw_level_set(rng, points - draw_center(rng, 0.4), rng.uniform(0.18, 0.45), 0.05)
        contrast += rng.uniform(0.2, 0.7) * np.exp(-(level ** rng.uniform(1.8, 3)))
    return contrast


def draw_strokes(rng, points):
    """Curved lines of varying width, with soft edges."""
    distance = np.inf
    for _ in range(rng.integers(1, 3)):
        knots = rng.uniform(-0.6, 0.6, (rng.integers(3, 7), 2)) @ [1, 1j]
        curve = interpolate.CubicSpline(np.linspace(0, 1, len(knots)), knots)(
            np.linspace(0, 1, 150)
        )
        distance = np.minimum(distance, abs(points[..., None] - curve).min(-1))
    half_width = rng.uniform(0.05, 0.12) * (1 + 0.2 * draw_random_field(rng, points, 0.15))
    blur = rng.uniform(0.025, 0.05) * len(points) / 2
    return rng.uniform(0.5, 1.5) * ndimage.gaussian_filter(1.0 * (distance < half_width), blur)


def draw_blobs(rng, points):
    """Two or three uniform objects with irregular outlines."""
    contrast, count, phase = np.zeros(points.shape), rng.integers(2, 4), rng.random()
    for index in range(count):
        center = rng.uniform(0.35, 0.5) * np.exp(2j * np.pi * (phase + index / count))
        level = draw_level_set(rng, points - center, rng.uniform(0.17, 0.3))
        contrast[level < 1] = rng.uniform(0.3, 0.9)
    return contrast


def draw_tank_blobs(rng, points):
    contrast = draw_blobs(rng, points)
    return 0.7 * np.where(contrast > 0.6, contrast - 1.4, contrast)


def draw_tank_smooth(rng, points):
    return rng.choice([-0.5, 1]) * draw_smooth(rng, points)


def draw_inclusion(rng, points):
    """A dense rod in or beside a light cylinder."""
    contrast = rng.uniform(0.2, 0.6) * (abs(points) < rng.uniform(0.35, 0.5))
    contrast[abs(points - draw_center(rng, 0.55)) < rng.uniform(0.12, 0.22)] = rng.uniform(1, 2)
    return contrast


def draw_mixture(rng, points):
    """A sharp object beside a smooth one."""
    center = 0.45 * np.exp(2j * np.pi * rng.random())
    smooth = np.exp(-(draw_level_set(rng, points - center, rng.uniform(0.2, 0.3), 0.05) ** 2))
    sharp = draw_level_set(rng, points + center, rng.uniform(0.2, 0.32)) < 1
    return rng.uniform(0.5, 1) * smooth + rng.uniform(0.3, 0.7) * sharp


def draw_limb(rng, points):
    """Bone inside muscle, at times under a layer of fat."""
    outer = draw_level_set(rng, points - draw_center(rng, 0.08), rng.uniform(0.45, 0.62))
    bone = draw_level_set(rng, points - draw_center(rng, 0.12), rng.uniform(0.2, 0.3))
    contrast = np.where(outer < 1, rng.uniform(0.6, 1.1) + rng.uniform(-0.3, 0.1) * 1j, 0)
    if rng.random() < 0.3:
        contrast[(outer > 1) & (outer < 1.15)] = -0.7 + 0.1j
    contrast[bone < 1] = rng.uniform(-0.6, -0.4) + rng.uniform(0, 0.1) * 1j
    return contrast


def draw_tissue(rng, points):
    """Glandular texture in fat, inside a thin skin."""
    outer = draw_level_set(rng, points, rng.uniform(0.55, 0.75), 0.04)
    texture = draw_random_field(rng, points, 0.025) + draw_random_field(rng, points, 0.08)
    gland = 1 / (1 + np.exp(-2.5 * (texture - rng.uniform(-1, 2) - 4 * outer**3)))
    contrast = np.where(outer < 1, -0.52 + 0.08j + (4.3 + 0.3j) * gland, 0)
    contrast[(outer > 0.97) & (outer < 1)] = 2.7 + 0.2j
    return contrast


def adapt_phantom(phantom, permittivity):
    def draw_phantom(rng, points):
        grid = st.Grid.square(len(points), 2.0)
        return phantom(grid, int(rng.integers(2**31)), permittivity=permittivity) - 1

    return draw_phantom


class Family(NamedTuple):
    draw_contrast: Callable
    setup: st.Setup
    grid: st.Grid
    gain_error: float = 0  # Of each antenna, and not calibrated.
    pattern_error: float = 0  # Smooth in the scattering angle, and different at each frequency.


SQUARE = st.Grid.square(32, 2.0)
TANK = make_tank(16, 0.11, [6e8, 1e9], st.Medium(24, 0.2))
TURNTABLE = st.Setup(np.linspace(2e8, 7e8, 5), st.LineSources(st.ring(8, 15.0)), st.ring(120, 15.1))
FAMILIES = {
    "smooth": Family(draw_smooth, AIR, SQUARE),
    "strokes": Family(draw_strokes, AIR, SQUARE),
    "blobs": Family(draw_blobs, AIR, SQUARE),
    "inclusions": Family(draw_inclusion, AIR.replace(frequencies=[3e8, 6e8]), SQUARE, 0.08),
    "inclusions on a turntable": Family(draw_inclusion, TURNTABLE, SQUARE, 0.02, 0.1),
    "sharp and smooth": Family(draw_mixture, AIR, SQUARE),
    "blobs in a tank": Family(draw_tank_blobs, TANK, st.Grid.disc(32, 0.08)),
    "smooth in a tank": Family(draw_tank_smooth, TANK, st.Grid.disc(32, 0.08)),
    "limbs": Family(
        draw_limb, make_tank(18, 0.09, [1e9, 1.6e9], st.Medium(26, 0.7)), st.Grid.disc(44, 0.07)
    ),
    "tissue": Family(
        draw_tissue,
        make_tank(24, 0.1, [6e8, 1.2e9, 1.9e9], st.Medium(11, 0.2)),
        st.Grid.disc(48, 0.08),
    ),
    "shapes": Family(adapt_phantom(st.phantoms.shapes, (1.1, 2)), AIR, SQUARE),
    "discs": Family(adapt_phantom(st.phantoms.discs, (1.1, 1.8)), AIR, SQUARE),
}


def draw_pattern(rng, shape):
    """Low harmonics of the angle between two antennas on rings, with a mean power of 1."""
    frequency_count, *counts = shape
    turns = np.subtract.outer(*(np.arange(count) / count for count in counts))
    orders = np.arange(-4, 5)
    amplitudes = rng.normal(size=(frequency_count, len(orders), 2)) @ [1, 1j]
    waves = np.exp(2j * np.pi * orders[:, None, None] * turns)
    return np.tensordot(amplitudes, waves, 1) / np.sqrt(2 * len(orders))


def make_scene(name, seed):
    """The pixel count, the frequencies and the noise vary too, so that none identifies a family."""
    draw_contrast, setup, grid, gain_error, pattern_error = FAMILIES[name]
    rng = np.random.default_rng([seed, *name.encode()])
    size, noise = rng.choice([32, 40, 48]), np.exp(rng.uniform(np.log(0.015), np.log(0.08)))
    setup = setup.replace(frequencies=setup.frequencies * rng.uniform(0.8, 1.2))
    grid = grid.replace(shape=(size, size), pixel=grid.pixel * grid.shape[0] / size)
    fine = grid.replace(shape=(REFINEMENT * size,) * 2, pixel=grid.pixel / REFINEMENT)
    points = (fine.x + 1j * fine.y[:, None]) / fine.extent[1]
    loss_unit, medium = loss_to_conductivity(1.0, np.median(setup.frequencies)), setup.medium
    contrast = draw_contrast(rng, points) * grid.region.repeat(REFINEMENT, 0).repeat(REFINEMENT, 1)
    values = (1 + contrast) * (medium.permittivity + 1j * medium.conductivity / loss_unit)
    maps = np.maximum(values.real, 1), np.maximum(values.imag * loss_unit, 0)
    data = st.simulate(
        maps[0], fine, setup, conductivity=maps[1], noise=noise, seed=seed, tolerance=1e-4
    )
    mask = st.incident_field(setup) != 0  # No antenna reads its own transmission.
    truth = st.Maps(*(m.reshape(size, REFINEMENT, size, REFINEMENT).mean((1, 3)) for m in maps))
    gains = [1 + gain_error * rng.normal(size=(n, 2)) @ [0.7, 0.7j] for n in setup.shape[1:]]
    factors = np.outer(*gains) * (1 + pattern_error * draw_pattern(rng, setup.shape))
    return Scene(data.replace(scattered=data.scattered * factors, grid=grid, mask=mask), truth)
