"""Imports run one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import cellkind

SOURCE = Path(cellkind.__file__).parent
LAYERS = [
    *("errors", "columns", "presets", "memory", "jit", "lanes", "journal", "parallel", "matrix"),
    *("genes", "io", "preprocess", "graph", "differential", "references", "annotation", "study"),
    *("plots", "pl", "browser", "preflight", "pipeline", "cli", "__main__"),
]


def imports():
    """For each module, the modules of ours that it imports, even inside functions."""
    files = {
        ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts): path
        for path in SOURCE.rglob("*.py")
    }
    found = {}
    for module, path in files.items():
        names = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names |= {each.name for each in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                for each in node.names:
                    inner = f"{node.module}.{each.name}"
                    names.add(inner if inner in files else node.module)
        found[module] = {
            each for name in names for each in (name, f"{name}.__init__") if each in files
        }
    del found["cellkind.__init__"]
    return found


def layer(module):
    # The public names reach every step, so they stand just above the last of those.
    name = module.split(".")[1]
    return LAYERS.index("preflight" if name == "__init__" else name)


def test_no_module_imports_from_a_later_layer():
    upward = [
        (module, other)
        for module, others in imports().items()
        for other in others
        if layer(other) > layer(module)
    ]
    assert upward == []


def test_there_is_no_cycle():
    graph = {
        module: {other for other in others if not other.endswith("__init__")}
        for module, others in imports().items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)
