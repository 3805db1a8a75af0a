"""The options that add error bars to a result's outputs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

import sparsetomo as st
from sparsetomo.cli._common import FILE
from sparsetomo.cli._options import make_option_group
from sparsetomo.io import read_array
from sparsetomo.region_means import sample_labels


@dataclass(frozen=True)
class ErrorBarRequest:
    """The options as given. `region_means` is the file of labels."""

    uncertainty: bool
    region_means: Path | None

    def check_labels(self, grid: st.Grid | None) -> None:
        """Refuse labels that do not fit `grid`, before the solve."""
        if self.region_means is None:
            return
        if grid is None:
            raise ValueError("--region-means needs the grid of its labels: give --side or --radius")
        sample_labels(read_array(self.region_means), grid)

    def estimate_error_bars(self, result: st.Result, threads: int | None) -> dict[str, Any]:
        """The keywords for `Result.plot` and `export`."""
        keywords: dict[str, Any] = {}
        if self.uncertainty:
            keywords["uncertainty"] = st.estimate_uncertainty(result, threads=threads)
        if self.region_means:
            labels = read_array(self.region_means)
            keywords["region_means"] = st.estimate_region_means(result, labels, threads=threads)
        return keywords


error_bar_options = make_option_group(
    "error_bars",
    ErrorBarRequest,
    ["uncertainty", "region_means"],
    [
        click.option(
            "--uncertainty", is_flag=True, help="Add standard deviations to the outputs and plots."
        ),
        click.option(
            "--region-means",
            type=FILE,
            help="A map of integer labels. Print and plot each region's mean and its error bar.",
        ),
    ],
)
