"""`wordweft compare`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wordweft.cli import options
from wordweft.display import aligned

if TYPE_CHECKING:
    from wordweft.workflows.comparison import Comparison


@options.with_groups(training=options.training)
def compare(
    file: options.File,
    *,
    models: Annotated[
        str | None,
        typer.Option(metavar="A,B,...", help="Names as for `train`.", show_default="weft,linear,induct-gcn"),
    ] = None,
    folds: options.Folds = 5,
    as_json: options.AsJson = False,
    training: dict[str, Any],
) -> None:
    """Cross-validate several models on your file, and say which to use."""
    from wordweft.workflows import comparison

    names = None if models is None else models.replace(",", " ").split()
    result = comparison.compare(file, names, folds=folds, **training)
    print(json.dumps(asdict(result), indent=2) if as_json else _text(result))


def _text(result: "Comparison") -> str:
    rows = [
        [m.model, f"{m.accuracy:.1%}", f"{100 * m.accuracy_std:.1f}", f"{m.macro_f1:.1%}", f"{m.seconds:.2f}"]
        for m in result.models
    ]
    header = ["Model", "Accuracy", "Spread", "Macro F1", "Seconds a fold"]
    if result.models[0].micro_f1 is not None:
        header[1:3] = "All labels right", "Spread", "Micro F1"
        for row, model in zip(rows, result.models, strict=True):
            row.insert(3, f"{model.micro_f1:.1%}")
    table = aligned(header, rows)
    method = (
        f"{result.folds} folds of {result.rows:,} rows. Spread: standard deviation over folds, in points."
    )
    return f"{table}\n\n{method}\n{_verdict(result)}"


def _verdict(result: "Comparison") -> str:
    if result.lead is None:
        return f"Only {result.recommended} was scored, so there is no lead to judge."
    second = result.models[1].model
    if not result.lead or result.p_value is None:
        return f"Use {result.recommended}, or {second}: their accuracy is equal, so any lead is within noise."
    lead = f"Use {result.recommended}. Its lead of {100 * result.lead:.1f} points over {second} is"
    chance = "p < 0.001" if result.p_value < 0.001 else f"p = {result.p_value:.3f}"
    if result.beyond_noise:
        return f"{lead} beyond noise ({chance})."
    return f"{lead} within noise ({chance}), so {second} may do as well."
