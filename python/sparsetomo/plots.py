"""Plots of maps and of the data fit. Lengths are in metres.

With a `path`, a function saves its figure; without, it leaves it for `pyplot.show`. With `ax`, it
draws into your own axes. `vmin` and `vmax` set the colour limits.
"""

from sparsetomo.plotting.calibration import plot_calibration
from sparsetomo.plotting.maps import draw_map, plot_maps
from sparsetomo.plotting.results import plot_fit, plot_result

__all__ = ["draw_map", "plot_calibration", "plot_fit", "plot_maps", "plot_result"]
