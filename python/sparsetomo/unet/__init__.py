"""The U-Net of Wei and Chen (2019), which turns a back-propagated image into a sharp one.

It needs PyTorch, and a model that `train_unet` made for the same setup and grid.
"""

from collections.abc import Callable
from typing import Any

from sparsetomo._files import PathLike
from sparsetomo.grid import Grid
from sparsetomo.maps import Maps
from sparsetomo.measurement import Measurement
from sparsetomo.registry import MethodInfo, OptionInfo
from sparsetomo.scan import Setup

INFO = MethodInfo(
    "unet",
    "A trained U-Net on the back-propagated image.",
    (OptionInfo("model", "text", None, "The file that `sparsetomo train unet` wrote."),),
)


def check_rank(setup: Setup) -> None:
    if setup.rank != 2:
        raise ValueError("method unet is for 2-D scans, and this scan is 3-D")


def prepare(
    setup: Setup, grid: Grid, model: PathLike | None = None
) -> Callable[[Measurement, Any, int | None], Maps]:
    """Load a model, and return the function that images a measurement with it."""
    check_rank(setup)
    if model is None:
        raise ValueError(
            "method unet needs a model: run `sparsetomo train unet SCAN -o unet.npz`, and give "
            "that file as the option model"
        )
    from sparsetomo.unet.model import UNetModel

    trained = UNetModel.load(model, setup, grid)

    def estimate_maps(data: Measurement, start: Any, threads: int | None) -> Maps:
        if start is not None:
            raise ValueError("method unet takes no start")
        return trained.estimate_maps(data, threads)

    return estimate_maps
