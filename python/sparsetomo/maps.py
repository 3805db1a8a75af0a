"""The forms in which a caller may give an object."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sparsetomo import _core
from sparsetomo._arguments import as_numbers, broadcast_argument
from sparsetomo.grid import Grid
from sparsetomo.materials import loss_to_conductivity
from sparsetomo.scan import Material, Setup


class DispersionTerm(NamedTuple):
    """Adds `amplitude * response[f]` to the complex permittivity at frequency f of a setup.

    Attributes:
        amplitude: A map.
        response: One value per frequency, and 0 at the lowest.
    """

    amplitude: NDArray[np.float64]
    response: NDArray[np.complex128]


class _MapPair(NamedTuple):
    permittivity: NDArray[np.float64]
    conductivity: NDArray[np.float64] | None = None


class Maps(_MapPair):
    """An object. It unpacks as the pair (permittivity, conductivity).

    Attributes:
        permittivity: Relative, in the grid's shape.
        conductivity: In S/m. None stands for the background's.
        metal: True in a perfect conductor. None stands for no metal.
        dispersion: Without any term, the object differs from the background by the same
            permittivity and conductivity at every frequency.
    """

    metal: NDArray[np.bool_] | None = None
    dispersion: tuple[DispersionTerm, ...] = ()

    def __new__(
        cls,
        permittivity: Any,
        conductivity: Any = None,
        *,
        metal: Any = None,
        dispersion: Iterable[DispersionTerm] = (),
    ) -> Self:
        maps = super().__new__(cls, permittivity, conductivity)
        maps.metal, maps.dispersion = metal, tuple(dispersion)
        return maps

    def _replace(self, **changes: Any) -> Self:  # type: ignore[override]
        return type(self)(**(self._asdict() | vars(self) | changes))

    __replace__ = _replace

    @property
    def _native(self) -> Any:
        def flatten_slices(values: Any) -> Any:
            is_empty = values is None or np.size(values) == 0
            return np.empty((0, 0)) if is_empty else np.reshape(values, (-1, np.shape(values)[-1]))

        terms = [_core.DispersionTerm(flatten_slices(values), f) for values, f in self.dispersion]
        return _core.Maps(*map(flatten_slices, (*self, self.metal)), terms)


def as_metal_mask(values: Any, name: str) -> NDArray[np.bool_]:
    """A boolean array from values that are all true or false."""
    numbers = as_numbers(values, name)
    if not np.isin(numbers, (0, 1)).all():
        raise ValueError(f"{name} must be true or false in each pixel; threshold fill fractions")
    return numbers.astype(bool)


def split_maps(permittivity: Any, conductivity: Any, setup: Setup, name: str) -> Maps:
    """Real arrays of one shape, from a complex permittivity or a real one and a conductivity."""
    values = as_numbers(permittivity, name, allow_complex=True)
    if values.dtype == complex:
        if conductivity is not None:
            raise ValueError(f"give a complex {name} or a conductivity, not both")
        return Maps(values.real, setup._to_conductivity(values.imag, name))
    if conductivity is None:
        return Maps(values)
    label = "conductivity" if name == "permittivity" else f"the conductivity of {name}"
    return Maps(values, broadcast_argument(as_numbers(conductivity, label), values.shape, label))


def mix_materials(fractions: Mapping[Material, Any], setup: Setup, name: str) -> Maps:
    """The object in which each material fills its fraction of a pixel; the rest is background."""
    fills = [as_numbers(fill, f"a fill fraction of {name}") for fill in fractions.values()]
    if len({fill.shape for fill in fills}) != 1:
        raise ValueError(f"{name} must map each material to fill fractions of one shape")
    if not (np.min(fills) >= -1e-6 and np.max(sum(fills)) <= 1 + 1e-6):
        raise ValueError(
            f"the fill fractions of {name} must be at least 0 and sum to at most 1 in each pixel, "
            f"but the least is {np.min(fills):g} and the greatest sum is {np.max(sum(fills)):g}"
        )
    background = setup._tabulate_material(setup.background, "background")
    lowest = setup.frequencies.argmin()
    pair = np.multiply.outer(background[:, lowest], np.ones_like(fills[0]))
    terms = []
    for material, fill in zip(fractions, fills, strict=True):
        difference = setup._tabulate_material(material, f"a material of {name}") - background
        pair += np.multiply.outer(difference[:, lowest], fill)
        permittivity, conductivity = difference - difference[:, [lowest]]
        response = permittivity + 1j * conductivity / loss_to_conductivity(1.0, setup.frequencies)
        if response.any():
            terms.append(DispersionTerm(fill, response))
    return Maps(*pair, dispersion=terms)


def as_maps(argument: Any, grid: Grid | None, setup: Setup, name: str) -> Maps:
    """Maps from a real or complex map, a (permittivity, conductivity) pair, or a Result.

    A mapping gives the fill fractions of each material.
    """
    if isinstance(argument, Mapping):
        argument = mix_materials(argument, setup, name)
    is_result = hasattr(argument, "permittivity") and hasattr(argument, "grid")
    if is_result and grid is not None and argument.grid != grid:
        raise ValueError(f"{name} is on {argument.grid}, but the image is on {grid}")
    if is_result:
        pair = argument.permittivity, argument.conductivity
    else:
        # A map of two rows or slices, written as nested lists, is not a pair.
        is_pair = isinstance(argument, tuple | list) and len(argument) == 2
        pair = argument if is_pair and np.ndim(argument[0]) != setup.rank - 1 else (argument, None)
    maps = split_maps(pair[0], pair[1], setup, name)
    shape = maps.permittivity.shape
    if len(shape) != setup.rank or (setup.rank == 3 and grid is not None and shape != grid.shape):
        expected = "(ny, nx)" if setup.rank == 2 else grid.shape if grid else "(nz, ny, nx)"
        raise ValueError(f"{name} must be a map of shape {expected}, not {shape}")
    metal = getattr(argument, "metal", None)
    maps.metal = as_metal_mask(metal, f"the metal of {name}") if np.any(metal) else None
    # A result's dispersion is tabulated at its own frequencies.
    if not is_result or np.array_equal(argument.data.setup.frequencies, setup.frequencies):
        maps.dispersion = getattr(argument, "dispersion", ())
    return maps


def as_object_maps(argument: Any, grid: Grid, setup: Setup, name: str) -> Maps:
    """`as_maps` for an object to simulate, whose dispersion must not be dropped."""
    maps = as_maps(argument, grid, setup, name)
    if getattr(argument, "dispersion", ()) and not maps.dispersion:
        raise ValueError(
            f"{name} is a dispersive Result, tabulated at other frequencies than the setup's; "
            "give its complex_permittivity(frequency) for one frequency at a time"
        )
    return maps


def to_native_maps(argument: Any, grid: Grid | None, setup: Setup, name: str) -> Any:
    """The core's Maps, or None for None."""
    return None if argument is None else as_maps(argument, grid, setup, name)._native
