"""The C++ core is layered, and its solvers see no SIMD type."""

import graphlib
import re
from pathlib import Path

SOURCE_DIRECTORY = Path(__file__).parents[1] / "cpp" / "src"
# Each directory, with those that it may include besides the public headers and runtime/.
ALLOWED_INCLUDES = {
    "runtime": set(),
    "kernels": set(),
    "sparse": {"kernels"},
    "imaging": {"kernels", "sparse"},
    "geometry": {"kernels"},
    "optimization": {"kernels"},
    "physics": {"kernels", "geometry"},
    "calibration": {"kernels", "geometry", "optimization", "physics"},
    "regularization": {"kernels", "geometry", "optimization", "sparse"},
    "inverse": {
        "kernels",
        "geometry",
        "optimization",
        "physics",
        "calibration",
        "regularization",
        "sparse",
    },
}
SOURCES = {
    path.relative_to(SOURCE_DIRECTORY).as_posix(): path.read_text()
    for path in SOURCE_DIRECTORY.rglob("*.?pp")
}


def list_includes(name):
    return [path for path in re.findall(r'#include "(.+)"', SOURCES[name]) if path in SOURCES]


def test_includes_follow_the_layers():
    violations = [
        f"{name} includes {header}"
        for name in SOURCES
        for header in list_includes(name)
        if header.split("/")[0]
        not in {(own := name.split("/")[0]), "runtime", *ALLOWED_INCLUDES[own]}
    ]
    assert violations == []


def test_modules_are_acyclic():
    """A module is a header with its source file, so this also rules out cycles of calls."""
    graph = {}
    for name in SOURCES:
        module = name.removesuffix(".cpp").removesuffix(".hpp")
        headers = {header.removesuffix(".hpp") for header in list_includes(name)}
        graph.setdefault(module, set()).update(headers - {module})
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("optimization/gauss_newton") < order.index("inverse/methods/sparse")


def test_only_the_frame_calls_the_registry():
    users = [name for name in SOURCES if "inverse/registry.hpp" in list_includes(name)]
    assert users and all(name.count("/") == 1 for name in users)


def test_solvers_name_no_simd_type():
    pattern = r"xsimd|ComplexBatch|RealBatch|kLaneCount"
    directories = ("inverse/", "optimization/", "regularization/")
    assert [
        n for n in SOURCES if n.startswith(directories) and re.search(pattern, SOURCES[n])
    ] == []
