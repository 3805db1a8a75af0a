"""HTML and PNG representations for Jupyter. All text is escaped."""

import base64
import html
import io
from collections.abc import Callable, Iterable, Sequence

from sparsetomo._text import escape_text
from sparsetomo.plotting.results import format_status, plot_result
from sparsetomo.result import Result


def render_png(plot: Callable[..., object]) -> bytes:
    """The PNG that `plot(path)` saves, made without pyplot so that it is displayed only once."""
    buffer = io.BytesIO()
    plot(buffer)
    return buffer.getvalue()


def render_html(table: Sequence[Sequence[str]], notes: Iterable[str], png: bytes) -> str:
    """A table whose first row is its header, a paragraph for each note, and an inline image."""
    rows = [
        "<tr>" + "".join(_render_element("td" if index else "th", cell) for cell in row) + "</tr>"
        for index, row in enumerate(table)
    ]
    paragraphs = "".join(_render_element("p", note) for note in notes)
    image = f'<img alt="maps" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
    # These classes stop MathJax from typesetting text between dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<table>{''.join(rows)}</table>{paragraphs}{image}</div>"
    )


def render_result_png(result: Result) -> bytes:
    return render_png(lambda buffer: plot_result(result, buffer))


def render_result_html(result: Result) -> str:
    properties = {
        "method": result.method,
        "pixels" if result.grid.rank == 2 else "voxels": " x ".join(map(str, result.grid.shape)),
        "permittivity": f"{result.permittivity.min():.3g} to {result.permittivity.max():.3g}",
        "conductivity (S/m)": f"{result.conductivity.min():.3g} to {result.conductivity.max():.3g}",
        "fit": format_status(result),
    }
    notes = [f"Warning: {message}" for message in result.warnings]
    table = [list(properties), list(properties.values())]
    return render_html(table, notes, render_result_png(result))


def _render_element(tag: str, text: str) -> str:
    return f"<{tag}>{html.escape(escape_text(text))}</{tag}>"
