"""`wordweft embed`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from wordweft.cli import options
from wordweft.datasets.tables import ReadOptions
from wordweft.datasets.tables.table import counted


@options.with_groups(reading=options.text_file)
def embed(
    model: options.Model,
    file: options.File,
    *,
    out: Annotated[Path, typer.Option(metavar="FILE", help=".npz or .jsonl.")],
    device: options.Device = "auto",
    backend: options.Backend = None,
    reading: ReadOptions,
) -> None:
    """Write a vector for each text, from a graph or sentence model, or for each word, from an embedder."""
    from wordweft.workflows import embedding

    rows = embedding.embed(model, file, out, reading=reading, device=device)
    print(f"Wrote the vectors of {counted(rows, 'row')} to {out}.", file=sys.stderr)
