"""How well the default method finds metal, and how often it reports metal that is not there.

    python bench/metal_accuracy.py [--count N] [KIND ...]

The scenes are random irregular bodies with 3 % noise. Their fields come from the method of
fundamental solutions, which shares nothing with the library's solvers.
"""

import argparse
import time
import warnings

import numpy as np
from matplotlib.path import Path
from scipy import special

import sparsetomo as st

GRID = st.Grid.square(64, 2.0)
NODE_COUNT = 96
#: kind: (background, then each body's permittivity as a function of the generator; None is metal)
KINDS = {
    "one": (1, None),
    "two": (1, None, None),
    "three": (1, None, None, None),
    "mixed": (1, None, lambda rng: rng.uniform(1.2, 3)),
    "bath": (2 + 0.1j, None, lambda rng: 1),
    "weak": (1, lambda rng: rng.uniform(1.1, 2), lambda rng: rng.uniform(1.1, 2)),
    "dense": (1, lambda rng: rng.uniform(4, 40)),
    "tissue": (1, lambda rng: rng.uniform(10, 60) * (1 + 1j * rng.uniform(0.2, 1))),
    "void": (4 + 0.1j, lambda rng: 1),
}


def draw_outlines(rng, count):
    """(body, node, value or derivative by the angle) of disjoint star-shaped curves."""
    angles, orders, discs = 2 * np.pi * np.arange(NODE_COUNT) / NODE_COUNT, np.arange(2, 6), []
    while len(discs) < count:
        radius = rng.uniform(0.15, 0.45 if count == 1 else 0.3)
        center = rng.uniform(-1, 1, 2) @ [1, 1j] * (0.9 - 1.3 * radius)
        if all(abs(center - other) > 1.3 * (radius + size) for other, size in discs):
            discs.append((center, radius))
    for center, radius in discs:
        amplitudes = 0.2 * (rng.normal(size=(4, 2)) @ [1, 1j]) / orders**1.6
        waves = amplitudes * np.exp(1j * np.outer(angles, orders))
        r, slope = radius * (1 + waves.sum(1).real), radius * (1j * orders * waves).sum(1).real
        yield center + r * np.exp(1j * angles), (slope + 1j * r) * np.exp(1j * angles)


def evaluate_sources(k, points, sources, normals=None):
    """The fields of unit line sources, or their derivatives along `normals`."""
    offsets = points[:, None] - sources
    if normals is None:
        return 0.25j * special.hankel1(0, k * abs(offsets))
    cosines = (offsets * normals.conj()[:, None]).real / abs(offsets)
    return -0.25j * k * special.hankel1(1, k * abs(offsets)) * cosines


def solve_bodies(setup, index, outlines, contrasts):
    k, is_te = setup.wavenumbers[index], setup.polarization == "TE"
    inner = np.concatenate([(z + 0.13j * tangent)[::2] for z, tangent in outlines])
    sources = np.concatenate([setup.transmitters.positions @ [1, 1j], inner])
    rows, own_count = [], NODE_COUNT // 2
    for body, ((z, tangent), contrast) in enumerate(zip(outlines, contrasts, strict=True)):
        normals = -1j * tangent / abs(tangent)
        for direction in (None, normals) if contrast else (normals if is_te else None,):
            interior = np.zeros((NODE_COUNT, len(outlines), own_count), complex)
            if contrast:
                scale = 1 / (1 + contrast) if is_te and direction is not None else 1
                outer, k_inner = (z - 0.13j * tangent)[::2], k * np.sqrt(1 + contrast + 0j)
                interior[:, body] = scale * evaluate_sources(k_inner, z, outer, direction)
            row = np.c_[evaluate_sources(k, z, sources, direction), interior.reshape(len(z), -1)]
            rows.append(row if direction is None else row / abs(k))
    incident, system = np.split(np.concatenate(rows), [len(sources) - len(inner)], axis=1)
    strengths = np.linalg.lstsq(system, -incident, rcond=1e-10)[0][: len(inner)]
    return evaluate_sources(k, setup.receivers @ [1, 1j], inner) @ strengths


def draw_scene(kind, polarization, seed):
    """A measurement, and its metal on `GRID`. Odd seeds have one frequency, and even ones two."""
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    background, *materials = KINDS[kind]
    frequencies = np.array([3.5e8] if seed % 2 else [2.2e8, 4.4e8]) / np.sqrt(np.real(background))
    medium = st.Medium(np.real(background), np.imag(background) * 5.563e-11 * frequencies[-1])
    sources, receivers = st.LineSources(st.ring(14, 2.5)), st.ring(36, 2.7)
    setup = st.Setup(frequencies, sources, receivers, medium, polarization=polarization)
    outlines, values = list(draw_outlines(rng, len(materials))), [m and m(rng) for m in materials]
    fields = []
    for index, k in enumerate(setup.wavenumbers):
        bath = (k * 299_792_458 / (2 * np.pi * frequencies[index])) ** 2
        loss_scale = frequencies[-1] / frequencies[index]
        contrasts = [v and (np.real(v) + 1j * np.imag(v) * loss_scale) / bath - 1 for v in values]
        field = solve_bodies(setup, index, outlines, contrasts)
        noise = rng.normal(size=(*field.shape, 2)) @ [1, 1j]
        fields.append(field + 0.03 * np.linalg.norm(field) / np.linalg.norm(noise) * noise)
    points, metal = np.stack(np.meshgrid(GRID.x, GRID.y), -1), np.zeros(GRID.shape, bool)
    for (z, _), value in zip(outlines, values, strict=True):
        if value is None:
            inside = Path(np.c_[z.real, z.imag]).contains_points(points.reshape(-1, 2))
            metal |= inside.reshape(GRID.shape)
    return st.Measurement(setup, fields), metal


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    parser.add_argument("--count", type=int, default=8)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", st.ReconstructionWarning)
    print("100 (1 - intersection over union) for each scene, and the mean CPU time")
    for kind in arguments.kinds:
        for polarization in ("TM", "TE"):
            errors, seconds = [], 0
            for seed in range(arguments.count):
                data, expected = draw_scene(kind, polarization, seed)
                start = time.process_time()
                metal = st.reconstruct(data, GRID, threads=1).metal
                seconds += (time.process_time() - start) / arguments.count
                errors.append(100 * np.sum(metal ^ expected) / max(1, np.sum(metal | expected)))
            print(f"{kind:7}{polarization}", *(f"{e:5.1f}" for e in errors), f" {seconds:.3f} s")


if __name__ == "__main__":
    main()
