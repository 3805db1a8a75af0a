"""The package's imports are acyclic and layered, counting those inside functions."""

import ast
import graphlib
from pathlib import Path

import pytest

PACKAGE_DIRECTORY = Path(__file__).parents[1] / "python" / "sparsetomo"
# From the lowest layer up. No module may import, even indirectly, one in a later layer. A module
# that is not listed is constrained through the listed ones that import it.
LAYERS = [
    ["grid", "scan", "maps", "measurement", "result"],
    ["io", "plotting", "plots"],
    ["inverse", "batch", "comparison", "validation", "layout", "unet"],
    ["cli"],
]


def build_import_graph():
    paths = {}
    for path in PACKAGE_DIRECTORY.rglob("*.py"):
        parts = path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts
        paths[".".join(parts).removesuffix(".__init__")] = path
    graph = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                graph[module].update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                for name in (f"{node.module}.{alias.name}" for alias in node.names):
                    graph[module].add(name if name in paths else node.module)
    return {module: imports & paths.keys() for module, imports in graph.items()}


def get_layer_index(module):
    top_level_name = [*module.split("."), None][1]
    return next((index for index, names in enumerate(LAYERS) if top_level_name in names), None)


def test_imports_are_acyclic_and_layered():
    graph = build_import_graph()
    assert "sparsetomo.inverse" in graph["sparsetomo.batch"]
    try:
        order = list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        pytest.fail(f"import cycle: {' <- '.join(error.args[1])}")
    reachable = {}
    for module in order:
        reachable[module] = graph[module].union(*(reachable[name] for name in graph[module]))
    violations = [
        f"{module} imports {dependency}"
        for module in graph
        if (layer_index := get_layer_index(module)) is not None
        for dependency in reachable[module]
        if (get_layer_index(dependency) or 0) > layer_index
    ]
    assert violations == []
