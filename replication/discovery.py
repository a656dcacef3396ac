"""Finding the targets: every module of a paper's package that defines `TARGET`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from wordweft.errors import unknown_name, warn
from wordweft.replication.engine.targets import ResultTable, Target

PAPERS = ("induct", "thesis")


def _scripts(paper: str) -> list[str]:
    folders = import_module(f"wordweft.replication.{paper}").__path__
    paths = sorted(path for folder in folders for path in Path(folder).glob("*.py"))
    # Read, not imported: the modules beside the scripts load TensorFlow.
    return [path.stem for path in paths if re.search(rb"(?m)^TARGET\b", path.read_bytes())]


def _load(paper: str, scripts: Iterable[str], broken: list[str] | None) -> list[Target]:
    targets = []
    for script in scripts:
        try:
            targets.append(import_module(f"wordweft.replication.{paper}.{script}").TARGET)
        except Exception as error:
            warn(f"The script {paper}/{script}.py is left out: {type(error).__name__}: {error}")
            if broken is not None:
                broken.append(f"{paper}/{script}.py")
    return sorted(targets, key=reading_order)


def reading_order(target: Target) -> tuple[object, ...]:
    """The paper's tables, its figures, then our additions; table4.10 comes after table4.9."""
    stem = target.name.partition("/")[2]
    numbers = [int(number) for number in re.findall(r"\d+", stem)]
    return (
        not re.fullmatch(r"(table|figure)[\d.]+", stem),
        not isinstance(target, ResultTable),
        numbers,
        stem,
    )


def discover(papers: Iterable[str] = PAPERS, broken: list[str] | None = None) -> list[Target]:
    """The targets of these papers. A script that cannot be imported is warned of and added to `broken`."""
    return [target for paper in papers for target in _load(paper, _scripts(paper), broken)]


def find_targets(names: Sequence[str], broken: list[str] | None = None) -> list[Target]:
    """The targets that these names stand for, each once and in the order named."""
    names = [name.rstrip("/") for name in names]
    targets = {target.name: target for name in names for target in _find(name, broken)}
    return [
        replace(each, on_request=False) if name in names and isinstance(each, ResultTable) else each
        for name, each in targets.items()
    ]


def _find(name: str, broken: list[str] | None) -> list[Target]:
    if name == "all" or name in PAPERS:
        return discover(PAPERS if name == "all" else [name], broken)
    paper, _, stem = name.partition("/")
    script = re.sub(r"[.-]", "_", stem)
    if not (paper in PAPERS and script in _scripts(paper)):
        raise unknown_name("target", name, [*(target.name for target in discover()), *PAPERS, "all"])
    return _load(paper, [script], broken)
