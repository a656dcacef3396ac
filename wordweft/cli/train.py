"""`wordweft train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from wordweft.cli import options
from wordweft.display import printable
from wordweft.models.registry import DEFAULT_MODEL
from wordweft.workflows.choices import TRAINABLE


@options.with_groups(training=options.training)
def train(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help="CSV, Excel, JSON, Parquet, lines of text, a folder for each class, or - for stdin.",
        ),
    ],
    *,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model's folder. Replaces only a model.")],
    model: Annotated[str, typer.Option(metavar="NAME", help=", ".join(TRAINABLE) + ".")] = DEFAULT_MODEL,
    training: dict[str, Any],
) -> None:
    """Train a classifier on labelled texts, or an embedder on sentences, and save it."""
    from wordweft.workflows.training import train as run

    run(files, out, model, **training)
    print(printable(f"Saved the {model} model in {out}."))
