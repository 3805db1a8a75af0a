"""Microwave tomography by sparse coding.

Units are SI, the time factor is exp(-iwt), images are `[iy, ix]`, and fields are
`[frequency, receiver, transmitter]`.
"""

import pathlib

import lazy_loader

# Raises ImportError on a processor that supports no build of the core.
import sparsetomo._processor as _processor
from sparsetomo._core_loader import load_core
from sparsetomo._delegates import register_delegates

# A portable wheel has one `_core` for each instruction set.
_builds = pathlib.Path(_processor.__file__).with_name("_builds")
if _builds.is_dir():
    __path__.append(str(_builds / _processor.instruction_set))

register_delegates("sparsetomo.io.archive", "save_measurement", "save_result")
register_delegates("sparsetomo.plotting.results", "plot_result", "plot_fit")
register_delegates("sparsetomo.plotting.calibration", "plot_calibration")
register_delegates("sparsetomo.plotting.notebook", "render_result_html", "render_result_png")

# __init__.pyi lists the public names. Each is imported on first use.
_get_public_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if not name.startswith("__") or name == "__version__":
        load_core()  # `from sparsetomo import _core` also passes through here.
    return globals()[name] if name in globals() else _get_public_name(name)
