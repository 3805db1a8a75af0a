"""Writes simulated readings as instruments and people do, for tests of the readers."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from scipy.special import hankel1

LIGHT_SPEED = 299_792_458.0


def make_seeded_settings(example_count):
    """Settings for a property test that writes each example over the last."""
    return settings(
        max_examples=example_count,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


def get_data_file(name):
    """A file of the public data sets, which are not part of the project."""
    if "SPARSETOMO_DATA" not in os.environ:
        pytest.skip("SPARSETOMO_DATA is not set")
    return Path(os.environ["SPARSETOMO_DATA"]) / name


def make_random_complex(shape, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def compute_line_source_field(wavenumbers, receivers, sources):
    """(i/4) H0(k r) from SciPy, as (frequency, receiver, transmitter); 0 where r is 0."""
    distances = np.linalg.norm(receivers[:, None] - sources, axis=-1)
    field = 0.25j * hankel1(
        0, np.multiply.outer(wavenumbers, np.where(distances > 0, distances, 1))
    )
    return field * (distances > 0)


def format_matrix(values, delimiter=",", unit="i"):
    rows = (delimiter.join(f"{z.real:.17g}{z.imag:+.17g}{unit}" for z in row) for row in values)
    return "\n".join(rows) + "\n"


def format_rows(frequencies, values, first=1):
    lines = ["Freq (GHz),Tx,Rx,Re,Im"]
    for f, t, r in np.ndindex(values.shape[0], values.shape[2], values.shape[1]):
        z = values[f, r, t]
        lines.append(f"{frequencies[f] / 1e9},{t + first},{r + first},{z.real:.17g},{z.imag:.17g}")
    return "\n".join(lines) + "\n"


def format_touchstone(frequencies, matrices, form="RI"):
    """Version 1: four values a line, and a two-port in the order S11 S21 S12 S22."""
    lines = ["! A comment", f"# MHz S {form} R 50"]
    for hertz, matrix in zip(frequencies, matrices, strict=True):
        rows = [matrix.T.ravel()] if len(matrix) == 2 else matrix
        prefix = f"{hertz / 1e6}"
        for chunk in (row[i : i + 4] for row in rows for i in range(0, len(row), 4)):
            magnitude = abs(chunk) if form == "MA" else 20 * np.log10(np.maximum(abs(chunk), 1e-12))
            parts = (
                (chunk.real, chunk.imag) if form == "RI" else (magnitude, np.angle(chunk, deg=True))
            )
            lines.append(" ".join([prefix, *(f"{x:.12e}" for x in np.ravel(parts, order="F"))]))
            prefix = " "
    return "\n".join(lines) + "\n"


def write_matlab_73(path, variables):
    """HDF5 behind MATLAB's header, with the axes reversed and complex values as pairs."""
    h5py = pytest.importorskip("h5py")
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            values = np.ascontiguousarray(np.atleast_2d(values).T)
            if np.iscomplexobj(values):
                values = values.view([("real", float), ("imag", float)])
            file.create_dataset(name, data=values).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
