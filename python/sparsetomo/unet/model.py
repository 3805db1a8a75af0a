"""A network together with the scan that it was trained for, and its `.npz` file."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sparsetomo._files import Arrays, PathLike, read_archive
from sparsetomo._scenes import get_background_permittivity, get_conductivity_scale
from sparsetomo.grid import Grid
from sparsetomo.inverse import Solver
from sparsetomo.io.archive import serialize_physics, write_arrays
from sparsetomo.maps import Maps
from sparsetomo.measurement import Measurement
from sparsetomo.scan import Setup
from sparsetomo.unet.network import UNet, limit_threads, torch

KIND = "U-Net model"
MAX_WIDTH = 256
_PHYSICS_KEYS = ("polarization", "wall_")
_RETRAIN_HINT = "train one for this scan with `sparsetomo train unet`"


def describe_scan(setup: Setup, grid: Grid) -> dict[str, NDArray[Any]]:
    """All that the back-propagated image depends on, except the readings and their weights."""
    return {
        "frequencies": setup.frequencies,
        "transmitters": setup.transmitters._list_arrays()[0],
        "receivers": setup.receivers,
        "background": setup.wavenumbers,
        "grid": np.array([*grid.shape, grid.pixel, *grid.center, grid.radius or 0]),
    }


def compute_relative_weights(data: Measurement) -> NDArray[np.float64]:
    """The weight of each reading, normalized to a maximum of 1."""
    weights = data.measured * (1.0 if data.weights is None else data.weights)
    return weights / weights.max()


def _is_close(saved: NDArray[Any], actual: NDArray[Any]) -> bool:
    return saved.shape == actual.shape and np.allclose(saved, actual, rtol=1e-5, atol=1e-7)


class UNetModel:
    """The network sees a complex permittivity, less the background's, in units of `scale`."""

    def __init__(self, setup: Setup, grid: Grid, weights: NDArray[Any], scale: float, lossy: bool):
        self.setup, self.grid, self.weights = setup, grid, weights
        self.scale, self.lossy = scale, lossy
        self.network: UNet
        self._back_propagation = Solver(setup, grid, "bp", lossy=True, progress=False)

    def encode(self, permittivity: Any) -> torch.Tensor:
        """From complex maps (..., ny, nx) to the network's (..., 2, ny, nx)."""
        contrast = (permittivity - get_background_permittivity(self.setup)) / self.scale
        return torch.from_numpy(np.stack([contrast.real, contrast.imag], -3, dtype=np.float32))

    def make_network_input(self, data: Measurement, threads: int | None) -> torch.Tensor:
        if data.reference is None:
            # An empty reference selects the background's dispersion, as in the training scenes.
            empty = np.full(self.grid.shape, self.setup._map_background[0])
            data = data.replace(grid=self.grid, reference=empty)
        back_propagated = self._back_propagation._solve_scan(data, None, threads, False)
        return self.encode(back_propagated.complex_permittivity())

    def estimate_maps(self, data: Measurement, threads: int | None) -> Maps:
        if not _is_close(self.weights, compute_relative_weights(data)):
            raise ValueError(
                f"model was trained with another mask or other weights; {_RETRAIN_HINT}"
            )
        with limit_threads(threads), torch.inference_mode():
            real, imaginary = self.network(self.make_network_input(data, threads)[None])[0].double()
        contrast = self.scale * (real.numpy() + 1j * self.lossy * imaginary.numpy())
        image = get_background_permittivity(self.setup) + contrast * self.grid.region
        return Maps(image.real.clip(1), image.imag.clip(0) * get_conductivity_scale(self.setup))

    def save(self, path: PathLike, **extra_arrays: Any) -> None:
        state = {f"network.{name}": x.numpy() for name, x in self.network.state_dict().items()}
        metadata = {"weights": self.weights, "scale": self.scale, "lossy": self.lossy}
        metadata |= serialize_physics(self.setup)
        write_arrays(
            path,
            KIND,
            {**describe_scan(self.setup, self.grid), **metadata, **state, **extra_arrays},
        )

    @classmethod
    def load(cls, path: PathLike, setup: Setup, grid: Grid) -> Self:
        """Read a model, and refuse it unless it was trained for this setup and grid."""
        arrays = read_archive(path, KIND)
        try:
            for name, actual in describe_scan(setup, grid).items():
                if not _is_close(arrays[name], actual):
                    raise ValueError(f"{path} was trained with different {name}; {_RETRAIN_HINT}")
            physics = serialize_physics(setup)
            saved = {name: arrays[name].item() for name in arrays if name.startswith(_PHYSICS_KEYS)}
            if saved != physics:
                raise ValueError(
                    f"{path} was trained with another polarization or enclosure; {_RETRAIN_HINT}"
                )
            scale, lossy = float(arrays["scale"]), bool(arrays["lossy"])
            model = cls(setup, grid, arrays["weights"], scale, lossy)
            model.network = restore_network(arrays).eval()
        except (KeyError, IndexError, TypeError, RuntimeError) as error:
            raise ValueError(f"{path} is an incomplete {KIND}: {error}") from None
        return model


def restore_network(arrays: Arrays) -> UNet:
    """The network among the arrays of a model's file."""
    with torch.random.fork_rng([]):  # Initialization must not advance the caller's generator.
        network = UNet(min(arrays["network.head.weight"].shape[1], MAX_WIDTH))
    network.load_state_dict(
        {name: torch.tensor(arrays[f"network.{name}"]) for name in network.state_dict()}
    )
    return network
