"""The means of a result over each labelled region, for tables, plots and exports."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsetomo._arguments import check_type
from sparsetomo._prior_knowledge import as_labels
from sparsetomo.grid import Grid
from sparsetomo.result import Result
from sparsetomo.uncertainty import RegionMean, estimate_region_mean

QUANTITIES = ("permittivity", "conductivity")


@dataclass(frozen=True, eq=False, repr=False)
class RegionMeans:
    """The outcome of `estimate_region_means`. It prints as a table.

    Attributes:
        labels: In the grid's shape; 0 outside every region.
        means: The `RegionMean` of each other label.
    """

    labels: NDArray[np.int64]
    means: dict[int, RegionMean]

    def format_mean(self, label: int, quantity: str) -> str:
        """Such as "12.31 ± 0.42", for "permittivity" or "conductivity"."""
        mean = self.means[label]
        return f"{getattr(mean, quantity):.4g} ± {getattr(mean, f'{quantity}_std'):.2g}"

    def _to_arrays(self) -> dict[str, Any]:
        columns = zip(RegionMean._fields, np.transpose(list(self.means.values())), strict=True)
        arrays = {f"region_{name}": values for name, values in columns}
        return {"region_label": np.array(list(self.means)), **arrays}

    def __repr__(self) -> str:
        rows = [("label", "permittivity", "conductivity (S/m)")]
        rows += [
            (str(label), *(self.format_mean(label, name) for name in QUANTITIES))  # type: ignore[misc]
            for label in self.means
        ]
        return "\n".join("{:>6}{:>20}{:>24}".format(*row) for row in rows)


def sample_labels(labels: ArrayLike, grid: Grid) -> NDArray[np.int64]:
    """The label at the centre of each pixel, and 0 outside the imaged region."""
    values = as_labels(labels, grid, "labels")
    factor = values.shape[-1] // grid.shape[-1]
    sampled = values[*[slice(factor // 2, None, factor)] * grid.rank].astype(int) * grid.region
    if not sampled.any():
        raise ValueError("labels is 0 everywhere in the imaged region")
    return sampled


def estimate_region_means(
    result: Result, labels: ArrayLike, *, threads: int | None = None
) -> RegionMeans:
    """`estimate_region_mean` for every label but 0. `Result.plot` and `io.export` take its outcome.

    `labels` holds integers, in the grid's shape or a whole multiple of it.
    """
    check_type(result, Result, "result")
    sampled = sample_labels(labels, result.grid)
    means = {
        label: estimate_region_mean(result, sampled == label, threads=threads)
        for label in np.unique(sampled[sampled != 0]).tolist()
    }
    return RegionMeans(sampled, means)
