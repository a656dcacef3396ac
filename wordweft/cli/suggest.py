"""`wordweft suggest`."""

from pathlib import Path
from typing import Annotated

import typer

from wordweft.cli import options
from wordweft.datasets.tables import ReadOptions


@options.with_groups(reading=options.text_file)
def suggest(
    model: options.Model,
    file: options.File,
    *,
    count: Annotated[int, typer.Option(metavar="N", help="How many rows to list.")] = 100,
    out: options.OutTable = None,
    exclude: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Texts never to list. May be repeated.")
    ] = None,
    verbatim: options.Verbatim = False,
    device: options.Device = "auto",
    backend: options.Backend = None,
    reading: ReadOptions,
) -> None:
    """List the rows that are most worth labelling next, with an empty label column."""
    from wordweft.workflows.suggestion import suggest as run

    run(
        model,
        file,
        out,
        count=count,
        exclude=exclude or (),
        verbatim=verbatim,
        reading=reading,
        device=device,
    )
