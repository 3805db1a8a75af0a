"""Calls into eispy2d, which takes plane waves, receivers on a ring, and exp(+jwt) fields."""

from collections.abc import Callable

import numpy as np
import pytest

import sparsetomo as st

# DBIM and MR-CSI take about a second for each, so they get fewer, which favours their time.
_ITERATIONS = {"som": 30, "csi": 30, "mr-csi": 10, "dbim": 3}
_TIKHONOV = 0.1


def _import_modules():
    pytest.importorskip("eispy2d")
    vars(np).setdefault("trapz", getattr(np, "trapezoid", None))  # Its MR-CSI uses the old name.
    from eispy2d.core import configuration, inputdata
    from eispy2d.solvers.forward import mom_cg_fft

    return configuration, inputdata, mom_cg_fft


def _make_problem(setup: st.Setup, grid: st.Grid, **known):
    configuration, inputdata, _ = _import_modules()
    frequencies, receivers, transmitters = setup.shape
    assert frequencies == 1
    scan = configuration.Configuration(
        name="bench",
        number_measurements=receivers,
        number_sources=transmitters,
        observation_radius=float(setup.receivers[0, 0]),
        frequency=float(setup.frequencies[0]),
        image_size=[pixels * grid.pixel for pixels in grid.shape],
        wavelength_unit=False,
        perfect_dielectric=True,
    )
    return inputdata.InputData(name="bench", configuration=scan, resolution=grid.shape, **known)


def _make_solver(method: str, iterations: int):
    from eispy2d.solvers.inverse import backprop, bornapprox, csi, dbim, mrcsi, regularization, som
    from eispy2d.utils.stopcriteria import StopCriteria

    stop = StopCriteria(max_iterations=iterations)
    forward = _import_modules()[2].MoM_CG_FFT()
    tikhonov = regularization.Tikhonov(_TIKHONOV)
    makers = {
        "bp": lambda: backprop.BackPropagation(forward),
        "born": lambda: bornapprox.FirstOrderBornApproximation(tikhonov, forward),
        "dbim": lambda: dbim.DistortedBornIterativeMethod(forward, tikhonov, stop),
        "csi": lambda: csi.ContrastSourceInversion(stop, forward),
        "mr-csi": lambda: mrcsi.MRContrastSourceInversion(stop, forward_solver=forward),
        "som": lambda: som.SubspaceBasedOptimizationMethod(stop, 15, forward),
    }
    return makers[method]()


def prepare_inversion(
    method: str, data: st.Measurement, grid: st.Grid, iterations: int = 0
) -> Callable[[], np.ndarray]:
    """A call that prepares the operators, runs the method, and returns the permittivity."""
    problem = _make_problem(
        data.setup, grid, scattered_field=data.scattered[0].conj(), indicators=[]
    )
    from eispy2d.discretization.richmond import Richmond

    def run() -> np.ndarray:
        solver = _make_solver(method, iterations or _ITERATIONS.get(method, 1))
        operators = Richmond(problem.configuration, grid.shape)
        return solver.solve(problem, operators, print_info=False).rel_permittivity

    return run


def prepare_simulation(
    permittivity: np.ndarray, grid: st.Grid, setup: st.Setup, tolerance: float
) -> Callable[[], np.ndarray]:
    """A call that returns the scattered field (receiver, transmitter), as exp(-iwt)."""
    problem = _make_problem(setup, grid, rel_permittivity=permittivity)
    solver = _import_modules()[2].MoM_CG_FFT(tolerance=tolerance)
    return lambda: solver.solve(problem)[2].conj()
