"""`wordweft draw`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from wordweft.cli import options
from wordweft.errors import UserError


def draw(
    model: options.Model,
    text: Annotated[
        str, typer.Argument(metavar="TEXT", help="The text in quotes, after -- if it opens with -.")
    ],
    *,
    out: Annotated[Path, typer.Option(metavar="FILE", help=".png, .svg or .pdf.")],
    device: options.Device = "auto",
    backend: options.Backend = None,
) -> None:
    """Draw the graph that a sentence model or an InducT model sees in a text."""
    import matplotlib

    from wordweft.files import atomic_file
    from wordweft.workflows.choices import open_saved
    from wordweft.workflows.destinations import check_output_file

    check_output_file(out, model)
    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"Cannot write a picture to {out.name}. End --out with .png, .svg or .pdf.")
    figure = open_saved(model, device).draw(text)
    # Publishers refuse Type 3 fonts.
    with atomic_file(out) as partial, matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(partial, format=out.suffix[1:].lower(), dpi=200)
    print(f"Wrote {out}.", file=sys.stderr)
