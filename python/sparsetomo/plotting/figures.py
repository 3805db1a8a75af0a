"""Creation and saving of figures."""

import io
import textwrap
from collections.abc import Collection, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sparsetomo._files import (
    PLOT_SUFFIXES,
    PathLike,
    as_path,
    atomic_write,
    check_output,
    make_kind_trailer,
)
from sparsetomo._text import escape_text

type Layout = Literal["compressed", "constrained"]
type AxesArgument = Axes | Sequence[Axes] | np.ndarray | None

LITERAL_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which Matplotlib interprets no character of a label."""

_FORMATS_WITHOUT_CREATOR = ("jpg", "jpeg", "tif", "tiff")
_MAX_LABEL_LINES = 4


def create_figure(
    path: PathLike | io.BytesIO | None, width: float, height: float, layout: Layout = "compressed"
) -> Figure:
    """An off-screen figure if it is to be saved to `path`, or else one that pyplot manages."""
    if path is None:
        from matplotlib import pyplot

        return pyplot.figure(figsize=(width, height), layout=layout)
    if not isinstance(path, io.BytesIO):
        check_output(path, suffixes=PLOT_SUFFIXES)
    return Figure(figsize=(width, height), layout=layout)


def unpack_axes(ax: AxesArgument, allowed_counts: Collection[int]) -> tuple[Figure, list[Axes]]:
    """The figure and the flat list of the axes that a caller passed as `ax`."""
    panels = list(np.asarray(ax, object).flat)
    if len(panels) not in allowed_counts or not all(isinstance(axes, Axes) for axes in panels):
        raise ValueError(f"ax must be {' or '.join(map(str, allowed_counts))} Matplotlib Axes")
    return panels[0].get_figure(root=True), panels


def save_figure(figure: Figure, path: PathLike | io.BytesIO | None) -> Figure:
    """Save `figure` in the format of the suffix of `path`, or as PNG to a buffer, or not at all."""
    if isinstance(path, io.BytesIO):
        figure.savefig(path, format="png", dpi=100, bbox_inches="tight")
    elif path is not None:
        file_format = check_output(as_path(path), suffixes=PLOT_SUFFIXES).suffix[1:].lower()
        with atomic_write(path) as file:
            figure.savefig(file, format=file_format, dpi=150, bbox_inches="tight")
            if file_format in _FORMATS_WITHOUT_CREATOR:
                file.seek(0, io.SEEK_END)
                file.write(make_kind_trailer("plot"))
    return figure


def set_panel_title(axes: Axes, title: object, width: float, **style: Any) -> None:
    """Set a title of arbitrary text, wrapped to the panel's `width` in inches."""
    artist = axes.set_title("", **LITERAL_TEXT, **style)
    # Mixed-case text averages about 0.6 em a character.
    column_count = max(int(72 * width / (0.6 * float(artist.get_fontsize()))), 8)
    lines = [
        textwrap.fill(escape_text(line), column_count, max_lines=_MAX_LABEL_LINES, placeholder="…")
        for line in str(title).split("\n")
    ]
    artist.set_text("\n".join(lines))
