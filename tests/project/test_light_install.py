"""requirements-serve.txt agrees with the usual install, and what it leaves out is asked for by name."""

import ast
import pickle
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wordweft import UserError
from wordweft.packages import INSTALL, MissingPackage

ROOT = Path(__file__).parents[2]


def lines(name):
    return [line for line in (ROOT / name).read_text().splitlines() if not line.startswith("#")]


LIGHT = lines("requirements-serve.txt")


def test_each_requirement_is_a_dependency_word_for_word_and_has_a_pin_in_its_range():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pins = dict(line.split("==") for line in lines("constraints.txt"))
    assert LIGHT and set(LIGHT) <= set(dependencies)
    assert all(each.specifier.contains(pins[each.name]) for each in map(Requirement, LIGHT))


def test_whatever_we_import_is_in_the_light_install_or_can_be_asked_for():
    imported = set()
    for folder in ("wordweft", "datasets", "models", "replication"):
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    imported |= {alias.name.partition(".")[0] for alias in node.names}
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    imported.add(node.module.partition(".")[0])
    light = {Requirement(line).name for line in LIGHT} | {"sklearn"}
    others = imported - sys.stdlib_module_names - {"wordweft"}
    assert {name for name in others if canonicalize_name(name) not in light} == set(INSTALL)


@pytest.fixture
def absent(monkeypatch):
    monkeypatch.setitem(INSTALL, "never_installed", "never-installed")


@pytest.mark.parametrize("statement", ["import never_installed", "from never_installed.part import name"])
def test_our_import_says_what_to_install(absent, statement):
    with pytest.raises(UserError, match=r"needs never_installed.*pip install .* never-installed`") as caught:
        exec(statement, {"__name__": "wordweft.models.some"})
    assert isinstance(caught.value, ModuleNotFoundError)
    assert caught.value.name == "never_installed"


def test_other_code_notices_nothing(absent):
    with pytest.raises(ModuleNotFoundError, match="No module named") as caught:
        exec("import never_installed", {"__name__": "wordweft_plugin"})
    assert not isinstance(caught.value, UserError)
    assert eval("find_spec('never_installed')", {"__name__": "wordweft.some", "find_spec": find_spec}) is None


def test_the_error_comes_back_whole_from_a_worker():
    error = MissingPackage("pyarrow")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
