"""`sparsetomo interferometry`."""

import math
from pathlib import Path
from typing import Any

import click
from numpy.typing import NDArray

from sparsetomo._files import read_npz
from sparsetomo.cli._common import FILE, get_default, print_message, threads_option
from sparsetomo.imaging import default_pixel, interferometry, read_uvfits
from sparsetomo.io import overwrite
from sparsetomo.io.image_writer import write_image

_SIDE = get_default(interferometry, "shape")[0]
_ARCSECOND = math.pi / (180 * 3600)
_UNITS = {"uas": 1e-6 * _ARCSECOND, "mas": 1e-3 * _ARCSECOND, "arcsec": _ARCSECOND}
_UNITS |= {"arcmin": 60 * _ARCSECOND, "deg": 3600 * _ARCSECOND, "rad": 1.0}


def _parse_angle(text: str) -> float:
    unit = next((unit for unit in _UNITS if text.endswith(unit)), "rad")
    try:
        return float(text.removesuffix(unit)) * _UNITS[unit]
    except ValueError:
        raise ValueError(f"{text!r} is not a number of {', '.join(_UNITS)}") from None


@click.command()
@click.argument("data", type=FILE)
@click.option("-o", "--output", type=FILE, help="The flux of each pixel, as .npy.")
@click.option("--plot", type=FILE, help="Draw the image, with north up and east to the left.")
@click.option("--pixels", default=_SIDE, show_default=True, help="Pixels along a side.")
@click.option(
    "--pixel",
    type=_parse_angle,
    metavar="ANGLE",
    help="A pixel's side in radians, or as 2uas, 0.1mas or 1arcsec.  [default: from the baselines]",
)
@threads_option
def command(
    data: Path,
    output: Path | None,
    plot: Path | None,
    pixels: int,
    pixel: float | None,
    threads: int | None,
) -> None:
    """Image the sky from DATA, whose phases must be calibrated.

    DATA is a UVFITS file, or a .npz file of uv in wavelengths, visibilities and, if any, weights.
    """
    if not output and not plot:
        raise ValueError("give --output, --plot or both")
    overwrite.check_outputs([(output, overwrite.IMAGE_ARRAY), (plot, overwrite.PLOT)], [data])
    arrays = read_npz(data) if data.suffix.lower() == ".npz" else read_uvfits(data)._asdict()
    if not {"uv", "visibilities"} <= arrays.keys():
        raise ValueError(f"{data} must hold uv and visibilities, not {', '.join(arrays)}")
    uv, values, weights = arrays["uv"], arrays["visibilities"], arrays.get("weights")
    pixel = default_pixel(uv) if pixel is None else pixel
    image = interferometry(uv, values, (pixels, pixels), pixel, weights=weights, threads=threads)
    if output:
        write_image(output, image)
    if plot:
        _plot_sky(image, pixel, plot)
    written = " and ".join(str(path) for path in (output, plot) if path)
    print_message(f"Wrote {written}: total flux {image.sum():.4g}, on pixels of {pixel:.6g} rad")


def _plot_sky(image: NDArray[Any], pixel: float, path: Path) -> None:
    from sparsetomo.plotting.figures import create_figure, save_figure

    side = len(image)
    unit = next((unit for unit, size in _UNITS.items() if side * pixel < 2000 * size), "rad")
    first, last = ((edge - side // 2 - 0.5) * pixel / _UNITS[unit] for edge in (0, side))
    figure = create_figure(path, 5, 4)
    axes = figure.subplots()
    mappable = axes.imshow(image, "afmhot", origin="lower", extent=(first, last, first, last))
    label = unit.replace("uas", "µas")
    axes.set(xlim=(last, first), xlabel=f"east ({label})", ylabel=f"north ({label})")
    figure.colorbar(mappable, label="flux per pixel")
    save_figure(figure, path)
