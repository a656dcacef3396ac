"""`wordweft benchmark`."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from wordweft.cli import options
from wordweft.datasets.tables import ReadOptions
from wordweft.errors import UserError

_VALUE = re.compile(r'(?:\[[^]]*]|\([^)]*\)|\{[^}]*}|"[^"]*"|[^,])+')  # A comma in brackets is no separator.


@options.with_groups(reading=options.labelled_file)
def benchmark(
    models: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL", help="Such as induct-gcn or package.module:name. TITLE=MODEL names its row."
        ),
    ],
    *,
    corpora: Annotated[
        str | None, typer.Option(metavar="A,B", help="Names such as R8, or files. Default: the protocol's.")
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Shares of the labels. Default: the protocol's, and all of a file."),
    ] = None,
    seeds: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Runs of each model. Default: the protocol's."),
    ] = None,
    protocol: Annotated[
        Literal["induct", "thesis", "field"],
        typer.Option(help="induct has few labels. thesis and field put your model beside their rows."),
    ] = "induct",
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=V1,V2", help="Values to choose among on validation rows."),
    ] = None,
    results: Annotated[Path, typer.Option(metavar="DIR", help="Where records and tables go.")] = Path(
        "results-benchmark"
    ),
    resume: Annotated[
        bool, typer.Option("--resume", help="Keep the runs in --results. Changed code is not noticed.")
    ] = False,
    use_unlabeled: Annotated[
        bool, typer.Option("--use-unlabeled", help="Give the other training texts to models such as weft.")
    ] = False,
    scale: Annotated[
        Literal["cpu", "paper"], typer.Option(help="cpu uses the stand-ins of the committed results.")
    ] = "cpu",
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    backend: options.Backend = None,
    executor: options.Executor = "local",
    reading: ReadOptions,
) -> None:
    """Run your own model beside ours, with several seeds and shares of the labels."""
    shares = None if labels is None else [_share(each) for each in _listed(labels)]
    grid = _grid(assignments or [])

    from wordweft.replication.benchmark import run

    runs = run.benchmark(
        _named(models),
        corpora if corpora is None or Path(corpora).is_file() else _listed(corpora),
        shares,
        seeds,
        grid,
        results,
        protocol=protocol,
        resume=resume,
        use_unlabeled=use_unlabeled,
        reading=reading,
        scale=scale,
        jobs=jobs,
        device=device,
        executor=executor,
        print_table=True,
    )
    if runs.attrs["failed"]:
        raise typer.Exit(1)


def _listed(text: str) -> list[str]:
    return [each.strip() for each in text.split(",") if each.strip()]


def _named(models: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for title, _, model in (name.rpartition("=") for each in models for name in _listed(each)):
        if found.setdefault(title.strip() or model, model.strip()) != model.strip():
            raise UserError(f"Two models are called {title or model!r}. Give each a title of its own.")
    return found


def _share(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise UserError(f"--labels got {text!r}. Give shares such as 0.01,0.05 or 1%,5%.") from None


def _grid(assignments: list[str]) -> dict[str, list[Any]]:
    """Each value is read as `train --set` reads one."""
    grid: dict[str, list[Any]] = {}
    for assignment in assignments:
        name, _, values = assignment.partition("=")
        if not (name.strip() and (texts := _VALUE.findall(values))):
            raise UserError(f"--set got {assignment!r}. Write NAME=V1,V2, such as --set dropout=0.3,0.5.")
        for text in texts:
            as_json = re.sub(r"^\s*\(([\d., ]*)\)\s*$", r"[\1]", text)
            ((key, value),) = options.model_settings(assignments=[f"{name}={as_json}"]).items()
            grid.setdefault(key, []).append(value)
    return grid
