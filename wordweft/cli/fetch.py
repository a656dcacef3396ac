"""`wordweft fetch`."""

import shutil
import subprocess
import sys
from importlib import invalidate_caches
from pathlib import Path
from typing import Annotated

import typer

from wordweft.datasets.catalogue import CATALOGUE, SAMPLE_FOLDER
from wordweft.datasets.download import announce, is_local, locate, offline, readable_size
from wordweft.display import aligned
from wordweft.errors import UserError, unknown_name
from wordweft.files import atomic_file, sha256
from wordweft.models.parsing import parser as parsing

PARSER = "parser"
_PIPELINE_VERSION = "3.8.0"


def fetch(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME", help="Such as R8, glove, sample, or parser for spaCy's pipeline."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Everything: about 2.9 GB.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="List the names and what is here.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy the files here too. Nothing is overwritten.")
    ] = None,
) -> None:
    """Download and verify corpora, word vectors and the spaCy pipeline, and print their paths."""
    if listing:
        print(_listing())
        return
    wanted = [_known(name) for name in names or ()]
    if everything:
        wanted += [*(name for name, resource in CATALOGUE.items() if not resource.bundled), PARSER]
    if not wanted:
        raise UserError("Name what to fetch, or give --all. `wordweft fetch --list` shows the names.")

    announce(name for name in wanted if name != PARSER)
    failures = {}
    for name in dict.fromkeys(wanted):
        try:
            for path in [_pipeline()] if name == PARSER else _files(name, out):
                print(path, flush=True)
        except UserError as error:
            failures[name] = str(error)
    if failures:
        first, *others = failures
        raise UserError(failures[first] + (f" Also not fetched: {', '.join(others)}." if others else ""))


def _known(name: str) -> str:
    spellings = {known.lower(): known for known in (*CATALOGUE, PARSER)}
    spellings |= {"spacy": PARSER, "en_core_web_sm": PARSER}
    if name.lower() not in spellings:
        raise unknown_name("download", name, [*CATALOGUE, PARSER])
    return spellings[name.lower()]


def _listing() -> str:
    rows = []
    for name, resource in CATALOGUE.items():
        state = "here" if is_local(name) else "download"
        size = "" if resource.bundled else readable_size(sum(file.size for file in resource.files))
        role = f"; stands in for {resource.stands_in_for}" if resource.stands_in_for else ""
        rows.append([name, state, f"{size:>6}", resource.title + role])
    rows.append([PARSER, "here" if _installed_pipeline() else "download", " 13 MB", "spaCy's pipeline"])
    return aligned(rows[0], rows[1:], names=4)


def _files(name: str, out: Path | None) -> list[Path]:
    paths = {
        file.form_at(path).path: path for file, path in zip(CATALOGUE[name].files, locate(name), strict=True)
    }
    if name == "sample":
        paths["new_tickets.csv"] = SAMPLE_FOLDER / "new_tickets.csv"
    if out is None:
        return list(paths.values())
    for relative, source in paths.items():
        target = out / relative
        blocked = any(parent.is_file() for parent in target.parents)
        if blocked or (target.exists() and not (target.is_file() and sha256(target) == sha256(source))):
            raise UserError(f"Copying to {target} would overwrite something else. Choose another --out.")
    for relative, source in paths.items():
        if not (out / relative).exists():
            with atomic_file(out / relative) as partial:
                shutil.copyfile(source, partial)
    return [out / relative for relative in paths]


def _installed_pipeline() -> Path | None:
    try:
        return parsing.find_parser().folder
    except UserError:
        return None


def _pipeline() -> Path:
    if folder := _installed_pipeline():
        return folder
    remedy = (
        f"Where there is a network, run `python -m spacy download {parsing.DEFAULT_PIPELINE}`; "
        "or set WORDWEFT_PARSER to the folder of a pipeline."
    )
    if offline():
        raise UserError(f"The spaCy pipeline is missing, and WORDWEFT_OFFLINE forbids a download.\n{remedy}")
    pipeline = f"{parsing.DEFAULT_PIPELINE}-{_PIPELINE_VERSION}"
    print(f"Installing the spaCy pipeline {pipeline}.", file=sys.stderr, flush=True)
    command = [sys.executable, "-m", "spacy", "download", "--direct", pipeline]
    installer = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if installer.returncode:
        cause = installer.stderr.strip().rpartition("\n")[2][:200]
        raise UserError(f"The spaCy pipeline could not be installed ({cause}).\n{remedy}")
    invalidate_caches()
    return parsing.find_parser().folder
