"""Installs the peers, runs every benchmark, and rewrites the tables in docs/.

Run it on an idle machine, in an environment of its own that has sparsetomo installed.
"""

import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import click

import accuracy

BENCH = Path(__file__).resolve().parent
PAGE = BENCH.parent / "docs" / "benchmarks.md"
# The page's tables by name, and the files that fill them.
TIMED = {
    "tomography": ["test_tomography.py"],
    "scaling": ["test_scaling.py", "test_many_scans.py", "test_startup.py"],
    "polarization": ["test_polarization.py"],
    "toolbox": ["test_sparse.py"],
    "imaging": ["test_imaging.py"],
}
# The tables that a script prints, with its arguments.
PRINTED = {
    "scanners": ["scanners.py", "--seed", "2027", "--scenes", "3", "--methods", "tv", "tikhonov"],
    "volume_accuracy": ["volumes.py", "accuracy"],
    "volume_speed": ["volumes.py", "speed", "memory"],
    "torch": ["torch_gradient.py"],
}
TABLES = [*TIMED, *PRINTED, "accuracy", "core", "figure5"]


def run_command(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, **options)


def format_table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def replace_block(name, text):
    pattern = rf"(<!-- {name} -->\n\n).*?(\n<!-- end -->)"
    PAGE.write_text(re.sub(pattern, lambda m: m[1] + text + m[2], PAGE.read_text(), flags=re.S))


def format_number(value, digits=3):
    return f"{float(f'{value:.{digits}g}'):,.10g}"


def format_timing(entry):
    seconds = entry["stats"]["median"]
    return f"{format_number(1e3 * seconds)} ms" if seconds < 1 else f"{format_number(seconds)} s"


def format_comparison_row(group, entries):
    first, *rest = entries
    figures = "; ".join(
        f"{name} "
        + " / ".join(
            format_number(e["extra_info"][name], 6 if name == "objective" else 3) for e in entries
        )
        for name, value in first["extra_info"].items()
        if isinstance(value, float) and all(name in e["extra_info"] for e in entries)
    )
    if not rest:
        return [group, format_timing(first), "", "", figures]
    sides = [entry["params"]["side"] for entry in entries]
    ours = (
        format_timing(first) if sides[0] == "sparsetomo" else f"{sides[0]}: {format_timing(first)}"
    )
    ratio = rest[0]["stats"]["median"] / first["stats"]["median"]
    return [group, ours, f"{sides[1]}: {format_timing(rest[0])}", format_number(ratio), figures]


def write_timings(name, directory):
    # These two settings hold OpenBLAS to older kernels, which would slow the peers.
    excluded = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    environment = {key: value for key, value in os.environ.items() if key not in excluded}
    if name == "toolbox" and "avx512f" in Path("/proc/cpuinfo").read_text():
        # The OpenBLAS inside SPAMS takes its slowest kernels on processors newer than itself.
        environment["OPENBLAS_CORETYPE"] = "SkylakeX"
    entries = []
    for file in TIMED[name]:  # each in its own process, so that thread pools do not meet
        saved = directory / "timings.json"
        command = ["-m", "pytest", "-q", BENCH / file, f"--benchmark-json={saved}"]
        run_command(sys.executable, *command, env=environment)
        report = json.loads(saved.read_text())
        entries += report["benchmarks"]
    groups = {entry["group"]: [] for entry in entries}
    for entry in entries:
        groups[entry["group"]].append(entry)
    rows = itertools.starmap(format_comparison_row, groups.items())
    replace_block(
        name, format_table(["what", "ours", "against", "ratio", "figures, in that order"], rows)
    )
    cpu, system = report["machine_info"]["cpu"], report["machine_info"]
    replace_block(
        "machine",
        f"{cpu['brand_raw']} (family {cpu['family']}), {cpu['count']} cores"
        f"{' with AVX-512' * ('avx512f' in cpu['flags'])}; {system['system']},"
        f" Python {system['python_version']}.\n",
    )


def write_accuracy():
    rows = [
        [name, *(f"**{e:.1f}**" if e == min(errors) else f"{e:.1f}" for e in errors)]
        for name, errors in accuracy.compute_rows()
    ]
    replace_block("accuracy", format_table(["scenes", *(f"`{m}`" for m in accuracy.METHODS)], rows))


def write_core(build):
    run_command(
        "cmake", "-S", BENCH.parent, "-B", build, "-G", "Ninja", "-DSPARSETOMO_DEVELOPER=ON"
    )
    run_command("cmake", "--build", build, "--target", "bench_core", "bench_threads")
    printed = run_command(build / "bench_core", capture_output=True, text=True).stdout
    rows = [line.split("\t") for line in printed.splitlines()]
    for kind, header in {
        "kernel": ["kernel", "grid", "µs", "GFLOP/s", "% of peak"],
        "call": ["call from C++, 32 x 32", "ms"],
    }.items():
        replace_block(kind, format_table(header, [row[1:] for row in rows if row[0] == kind]))
    printed = run_command(build / "bench_threads", capture_output=True, text=True).stdout
    rows = [line.split("\t") for line in printed.splitlines()]
    header = ["scene", "threads", "time", "speed-up", "fit", "image"]
    replace_block("threads", format_table(header, rows))


@click.command(help=__doc__)
@click.argument("tables", nargs=-1, type=click.Choice(TABLES))
@click.option("--install/--no-install", default=True, help="Whether to install the peers first.")
@click.option("--build", type=click.Path(path_type=Path), help="A CMake build directory to reuse.")
def main(tables, install, build):
    if install:
        pip = [sys.executable, "-m", "pip", "install"]
        run_command(*pip, "-r", BENCH / "requirements.txt")
        # Only their headers are used, and pythran's own requirements conflict with PyTorch's.
        project = (BENCH.parent / "pyproject.toml").read_text()
        run_command(*pip, "--no-deps", *re.findall(r"(?:cmeel-eigen|pythran)==[\d.]+", project))
    with tempfile.TemporaryDirectory() as scratch:
        for name in tables or TABLES:
            if name in TIMED:
                write_timings(name, Path(scratch))
            elif name in PRINTED:
                output = run_command(
                    sys.executable, *PRINTED[name], cwd=BENCH, stdout=subprocess.PIPE
                )
                text = output.stdout.decode()
                replace_block(name, text if text.startswith("|") else f"```text\n{text}```\n")
            elif name == "accuracy":
                write_accuracy()
            elif name == "core":
                write_core(build or Path(scratch, "build"))
            else:
                run_command(sys.executable, BENCH / "figure5.py")


if __name__ == "__main__":
    main()
