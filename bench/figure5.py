"""Figure 5 of Caiafa and Irastorza (2023) with the default method beside it, and its table.

It writes into docs/. The U-Net is trained first, unless its file exists.
"""

import csv
import re
import subprocess
import sys
from pathlib import Path

import click

DOCS = Path(__file__).parents[1] / "docs"
# Wei and Chen's scan: a wavelength of 0.75 m, and 64 x 64 pixel centres that span 2 m.
SCAN = ["--frequency", 299_792_458 / 0.75, "--pixels", 64, "--side", 2 * 64 / 63]
METHODS = ["bp", "unet", "als", "sparse"]
HEADER = "| method | contrast error % | error % | SSIM | misfit % |\n|---|---|---|---|---|\n"
ROW = "| `{0}` | {6:.1f} | {1:.2f} | {2:.3f} | {3:.1f} |\n"


def sparsetomo(*arguments):
    subprocess.run([sys.executable, "-m", "sparsetomo", *map(str, arguments)], check=True)


@click.command(help=__doc__)
@click.option("--model", default="unet.npz", type=click.Path(path_type=Path), show_default=True)
def main(model):
    if not model.exists():
        sparsetomo("train", "unet", *SCAN, "-o", model)
    table, page = DOCS / "figure5.csv", DOCS / "comparing-methods.md"
    chosen = [f"--method={name}" for name in METHODS]
    outputs = ["--csv", table, "--plot", DOCS / "images" / "figure5.png"]
    sparsetomo("compare", *SCAN, "--scenes", 25, *chosen, "--model", model, *outputs)
    _, *scores = csv.reader(table.read_text().splitlines())
    table.unlink()
    rows = "".join(ROW.format(name, *map(float, values)) for name, *values in scores)
    page.write_text(re.sub(r"\| method \|.*\n(\|.*\n)*", HEADER + rows, page.read_text()))


if __name__ == "__main__":
    main()
