"""Imports go one way: cli -> workflows -> replication -> models -> datasets -> errors, files and progress."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LEVELS = ["", "datasets", "models", "replication", "workflows", "cli"]
TENSORFLOW = {"tensorflow", "keras", "spektral"}


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(parts if parts[0] == "wordweft" else ("wordweft", *parts)).removesuffix(".__init__")


MODULES = {
    module_name(path): path
    for folder in ("wordweft", "datasets", "models", "replication")
    for path in sorted((ROOT / folder).rglob("*.py"))
}


def imports(name):
    """Everything that a module imports, inside functions too."""
    package = name if MODULES[name].stem == "__init__" else name.rpartition(".")[0]
    found = set()
    for node in ast.walk(ast.parse(MODULES[name].read_bytes())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            members = (f"{source}.{alias.name}" for alias in node.names)
            found |= {member if member in MODULES else source for member in members}
    return found


IMPORTS = {name: imports(name) for name in MODULES}


def within(name, package):
    return f"{name}.".startswith(f"{package}.")


def level(name):
    part = f"{name}.".split(".")[1]
    return LEVELS.index(part) if part in LEVELS else 0


def edges(package):
    found = [(name, other) for name in MODULES if within(name, package) for other in sorted(IMPORTS[name])]
    assert found
    return found


def test_no_module_imports_from_a_level_above_it():
    front_door = ("wordweft", "wordweft.__main__")
    ours = [(name, other) for name, other in edges("wordweft") if other in MODULES and name not in front_door]
    assert {level(other) for _, other in ours} >= {0, 1, 2, 3}
    assert [(name, other) for name, other in ours if level(other) > level(name)] == []


def test_no_module_imports_a_folder_by_its_bare_name():
    """That works in a checkout and nowhere else."""
    bare = {"datasets", "models", "replication", "tests", "benchmarks"}
    assert [edge for edge in edges("wordweft") if edge[1].partition(".")[0] in bare] == []


def test_the_layers_import_only_the_back_end_of_ours():
    layers = "wordweft.models.layers"
    outside = {other for _, other in edges(layers) if other in MODULES and not within(other, layers)}
    assert outside == {"wordweft.models.backend", "wordweft.models.backend.private_api"}


def test_few_files_name_a_framework():
    naming = {
        framework: {name for name, other in edges("wordweft") if within(other, framework)}
        for framework in ("tensorflow", "torch")
    }
    assert len(naming["tensorflow"]) <= 7
    assert {name for names in naming.values() for name in names if ".backend." not in name} == {
        "wordweft.models.layers.export",  # These two exist to make a SavedModel and a tf.data.Dataset.
        "wordweft.models.layers.feeding",
    }


FAMILIES = [f"wordweft.models.{family}" for family in ("induct", "thesis", "weft")]


def test_a_family_is_imported_by_no_other_family_and_by_nothing_that_they_share():
    crossings = [
        (name, other)
        for name, other in edges("wordweft.models")
        for family in FAMILIES
        if within(other, family) and not within(name, family)
    ]
    assert crossings == []


def test_the_engine_knows_no_paper():
    engine = "wordweft.replication.engine"
    outside = [other for _, other in edges(engine) if not within(other, engine)]
    assert [
        other for other in outside if any(within(other, each) for each in ["wordweft.replication", *FAMILIES])
    ] == []


@pytest.mark.parametrize("package", ["wordweft.datasets", "wordweft.replication.report"])
def test_tensorflow_is_not_named_in(package):
    assert [edge for edge in edges(package) if edge[1].partition(".")[0] in TENSORFLOW] == []


def test_the_commands_the_data_and_the_report_load_no_heavy_library():
    packages = ("wordweft.cli", "wordweft.datasets", "wordweft.replication.report")
    light = [
        name for name in MODULES if any(within(name, each) for each in packages) and ".sample." not in name
    ]
    script = f"import sys, {', '.join(light)}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) & {*TENSORFLOW, "spacy", "gensim", "nltk", "ray"} == set()
