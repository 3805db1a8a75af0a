"""Building blocks for an inversion method: the predicted data and their Jacobian."""

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo import _core
from sparsetomo._arguments import as_number, as_threads, check_type
from sparsetomo.grid import Grid
from sparsetomo.maps import as_object_maps
from sparsetomo.scan import Setup

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

_DEFAULT_TOLERANCE = 1e-4


class ForwardModel:
    """The operators of one grid and setup, built once for any number of objects."""

    def __init__(self, grid: Grid, setup: Setup, tolerance: float, threads: int | None) -> None:
        check_type(grid, Grid, "grid")
        check_type(setup, Setup, "setup")
        self.grid, self.setup, self.thread_count = grid, setup, as_threads(threads)
        self.tolerance = as_number(tolerance, "tolerance")
        self._native = _core.ForwardModel(grid._native, setup._native, self.tolerance)

    def __reduce__(self) -> tuple[Any, ...]:
        return ForwardModel, (self.grid, self.setup, self.tolerance, self.thread_count or None)

    def linearize_each(self, objects: list[Any]) -> list["LinearizedModel"]:
        maps = [as_object_maps(one, self.grid, self.setup, "maps")._native for one in objects]
        natives = self._native.linearize(maps, self.thread_count)
        return [LinearizedModel(self, native) for native in natives]


class LinearizedModel:
    """The forward model at one object, as `linearize` returns it.

    Attributes:
        predicted: The scattered field: (frequency, receiver, transmitter).
    """

    def __init__(self, model: ForwardModel, native: Any) -> None:
        self._model, self._native = model, native
        self.predicted: NDArray[np.complex128] = np.array(native.get_predicted())

    @property
    def jacobian(self) -> "LinearOperator":
        """From a flattened change of complex permittivity to that of `predicted`.

        The change is the same at every frequency. `jacobian.H` is the adjoint.
        """
        from scipy.sparse.linalg import LinearOperator

        shape = self.predicted.size, math.prod(self._model.grid.shape)
        return LinearOperator(shape, self._apply_jacobian, self._apply_adjoint, dtype=complex)

    def relinearize(self, maps: Any) -> "LinearizedModel":
        """The model at another object. It reuses the operators, and leaves this model as it is."""
        return self._model.linearize_each([maps])[0]

    def _apply_jacobian(self, change: NDArray[Any]) -> NDArray[np.complex128]:
        rows = np.reshape(change, (-1, self._model.grid.shape[-1]))
        return np.ravel(self._native.apply_jacobian(rows, self._model.thread_count))

    def _apply_adjoint(self, fields: NDArray[Any]) -> NDArray[np.complex128]:
        matrices = np.asarray(fields).reshape(self.predicted.shape)
        return self._native.apply_jacobian_adjoint(matrices, self._model.thread_count).ravel()

    def __repr__(self) -> str:
        return f"<LinearizedModel on {self._model.grid}, for {self._model.setup}>"


def linearize(
    maps: Any,
    grid: Grid,
    setup: Setup,
    *,
    tolerance: float = _DEFAULT_TOLERANCE,
    threads: int | None = None,
) -> LinearizedModel:
    """The field that an object scatters, and its Jacobian, in TM, TE or 3-D.

    Args:
        maps: The object, in any form that `start` of `reconstruct` takes. A permittivity below 1
            and a negative conductivity are allowed, since an unconstrained method reaches them.
        grid: The object's pixels.
        setup: The antennas, frequencies and medium.
        tolerance: The relative residual of the field solves, and about the Jacobian's error.
        threads: By default every core.
    """
    return ForwardModel(grid, setup, tolerance, threads).linearize_each([maps])[0]


def make_torch_forward(
    grid: Grid, setup: Setup, *, tolerance: float = _DEFAULT_TOLERANCE, threads: int | None = None
) -> Callable[..., Any]:
    """The forward model as a differentiable PyTorch function of `(permittivity, conductivity)`.

    Both are tensors that broadcast to (..., *grid.shape), and the result is the scattered field
    (..., frequency, receiver, transmitter). The conductivity, in S/m, is optional; at one frequency
    a complex permittivity may replace it. The fields are solved on the CPU in single precision,
    for a batch in parallel. The arguments are those of `linearize`.
    """
    model = ForwardModel(grid, setup, tolerance, threads)
    from sparsetomo._autograd import compute_scattered_field

    return functools.partial(compute_scattered_field, model)
