"""Value plus gradient of the forward model in PyTorch, against deepinv's `Scattering`, on the CPU.

Each side runs at the loosest tolerance whose value and gradient are within ACCURACY of its own
converged solve, and deepinv in single precision with the fastest of its solvers. The objects are
smooth, so that the two converged solves agree too; their difference is printed.

    python bench/torch_gradient.py [--threads N] [--cpu-time]
"""

import argparse
import functools
import time

import numpy as np
import torch
from deepinv.physics import Scattering

import sparsetomo as st

ACCURACY = 3e-3
TOLERANCES = (1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 1e-5)
SETUP = st.Setup(400e6, st.LineSources(st.ring(16, 3.0)), st.ring(32, 3.1))
# Pixels a side, objects in a batch, and peak contrast.
CASES = [(32, 8, 0.5), (64, 4, 1.0)]


def make_contrast(grid, count, peak):
    """Three Gaussian bumps in each map."""
    bumps = np.random.default_rng(0).uniform(-0.4, 0.4, (count, 3, 2, 1, 1))
    squared = (grid.x - bumps[:, :, 0]) ** 2 + (grid.y[:, None] - bumps[:, :, 1]) ** 2
    return torch.tensor(peak * np.tanh(np.exp(-squared / 0.05).sum(1)))


def make_ours(grid, tolerance, threads):
    forward = st.make_torch_forward(grid, SETUP, tolerance=tolerance, threads=threads)
    return lambda contrast: forward(1 + contrast)[:, 0]


class CenteredScattering(Scattering):
    """deepinv samples the box from edge to edge, but its kernel's spacing is that of the pixels.

    That is a first-order error. With samples at the pixels' centres, it solves our problem.
    """

    def get_img_grid(self, device, dtype):
        shrink = 1 - 1 / self.img_width
        return tuple(shrink * values for values in super().get_img_grid(device, dtype))


def make_deepinv(grid, solver, dtype, tolerance):
    physics = CenteredScattering(
        grid.shape[0],
        receivers=torch.tensor(SETUP.receivers.T),
        transmitters=torch.tensor(SETUP.transmitters.positions.T),
        background_wavenumber=SETUP.wavenumbers[0].real,
        solver_config=Scattering.SolverConfig(solver=solver, tol=tolerance),
        box_length=grid.shape[0] * grid.pixel,
        dtype=dtype,
    )
    # Its first row is the highest y, and its fields are (transmitter, receiver).
    return lambda contrast: physics.A(contrast.flip(1)[:, None].to(dtype)).mT


def evaluate(forward, contrast, clock):
    """The fields, the gradient of their squared norm, and the seconds that both take."""
    contrast = contrast.clone().requires_grad_()
    start = clock()
    fields = forward(contrast)
    fields.abs().square().sum().backward()
    return fields.detach(), contrast.grad, clock() - start


def compute_error(actual, expected):
    """The larger relative error, of the fields or of the gradient."""
    pairs = zip(actual[:2], expected[:2], strict=True)
    return max(float((a - b).norm() / b.norm()) for a, b in pairs)


def time_fastest_setting(make_forward, contrast, expected, clock):
    """(seconds, error, tolerance) at the loosest tolerance that meets ACCURACY, or None."""
    for tolerance in TOLERANCES:
        forward = make_forward(tolerance)
        error = compute_error(evaluate(forward, contrast, clock), expected)
        if error <= ACCURACY:
            return min(evaluate(forward, contrast, clock)[2] for _ in range(3)), error, tolerance
    return None


def compare_case(pixels, count, peak, threads, clock):
    grid = st.Grid.square(pixels, 2.0)
    contrast = make_contrast(grid, count, peak)
    makers = {"sparsetomo": lambda tolerance: make_ours(grid, tolerance, threads)}
    for solver in ("lsqr", "BiCGStab", "CG"):
        makers[f"deepinv {solver}"] = functools.partial(make_deepinv, grid, solver, torch.complex64)
    references = {
        "sparsetomo": evaluate(make_ours(grid, 1e-6, threads), contrast, clock),
        "deepinv": evaluate(make_deepinv(grid, "lsqr", torch.complex128, 1e-7), contrast, clock),
    }
    print(
        f"{count} x {pixels}^2, contrast {peak}: "
        f"the converged solves differ by {compute_error(*references.values()):.1e}"
    )
    seconds = {}
    for name, make_forward in makers.items():
        expected = references[name.split()[0]]
        try:
            timing = time_fastest_setting(make_forward, contrast, expected, clock)
        except TypeError as failure:  # In deepinv 0.5, some solvers reject their own options.
            print(f"  {name:18} fails: {failure}")
            continue
        if timing is None:
            print(f"  {name:18} does not reach {ACCURACY:g}")
            continue
        seconds[name], error, tolerance = timing
        print(
            f"  {name:18}{1e3 * seconds[name]:9.1f} ms, error {error:.1e}, tolerance {tolerance:g}"
        )
    ours = seconds.pop("sparsetomo")
    print(f"  speed-up over the fastest: {min(seconds.values()) / ours:.1f}x", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=st.default_threads())
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is not idle")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    for case in CASES:
        compare_case(
            *case, arguments.threads, time.process_time if arguments.cpu_time else time.perf_counter
        )
