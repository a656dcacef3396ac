"""The options that several commands share, declared once."""

import copy
import functools
import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import typer
from typer.core import TyperOption

from wordweft.datasets.tables import options as reader
from wordweft.datasets.tables.options import ReadOptions
from wordweft.errors import UserError
from wordweft.models.backend import devices

_READING, _LIMITS, _MODEL = "Reading the file (found by itself unless given)", "Limits", "The model"
_FORMATS = ", ".join(get_args(reader.Format)) + "."


def _option(panel: str, metavar: str | None, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **more)


File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="CSV, Excel, JSON, Parquet, lines of text, a folder for each class, or - for stdin.",
    ),
]
Model = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `wordweft train` wrote.")]
Device = Annotated[devices.Device, typer.Option(help="Where neural models run. auto is a GPU, if any.")]
Backend = Annotated[  # It acts through the environment, so a command only has to declare it.
    devices.Backend | None,
    typer.Option(
        help="What neural models run on. Default: KERAS_BACKEND, or tensorflow.",
        callback=lambda name: name and devices.choose_backend(name),
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Folds = Annotated[int, typer.Option(metavar="N", help="Each row is held out in one of them.")]
OutTable = Annotated[
    Path | None, typer.Option(metavar="FILE", help=".csv, .tsv, .jsonl or .xlsx. Default: CSV on stdout.")
]
Verbatim = Annotated[
    bool, typer.Option("--verbatim", help="Put no ' before a cell that a spreadsheet would run.")
]
Rows = Annotated[str | None, typer.Option(metavar="A,B", help="Only these rows of the tables.")]
Columns = Annotated[str | None, typer.Option(metavar="A,B", help="Only these columns.")]
Records = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The folder with the records. Default: results.")
]
RecordedScale = Annotated[
    Literal["smoke", "cpu", "paper"] | None, typer.Option(help="Default: the scale with most records.")
]
Jobs = Annotated[int | None, typer.Option(min=1, help="Runs at a time. Default: what the machine allows.")]
Executor = Annotated[Literal["local", "ray"], typer.Option(help="Here, or the Ray cluster at RAY_ADDRESS.")]


def text_file(
    text_column: Annotated[
        list[str] | None, _option(_READING, "C", "A name, or a number from 1. Repeat it to join several.")
    ] = None,
    format: Annotated[reader.Format | None, _option(_READING, "F", _FORMATS)] = None,
    encoding: Annotated[str | None, _option(_READING, "E", "Such as utf-8, cp1252 or shift-jis.")] = None,
    separator: Annotated[str | None, _option(_READING, "S", "Such as ; or tab.")] = None,
    quoting: Annotated[
        reader.Quoting | None, _option(_READING, "Q", "double, single, backslash or none.")
    ] = None,
    header_row: Annotated[int | None, _option(_READING, "N", "The header's line, from 1.", min=1)] = None,
    no_header: Annotated[bool, _option(_READING, None, "The first row is data.", "--no-header")] = False,
    skip_row: Annotated[
        list[int] | None, _option(_READING, "N", "A line that is not data. May be repeated.", min=1)
    ] = None,
    sheet: Annotated[str | None, _option(_READING, "NAME", "A workbook's sheet, or a JSON key.")] = None,
    max_text_length: Annotated[
        int, _option(_LIMITS, "N", "Characters in a text.", min=1)
    ] = reader.MAX_TEXT_LENGTH,
    max_line_length: Annotated[
        int, _option(_LIMITS, "N", "Characters in a line.", min=1)
    ] = reader.MAX_LINE_LENGTH,
    max_unpacked_mb: Annotated[
        int, _option(_LIMITS, "N", "A compressed file's content.", min=1)
    ] = reader.MAX_UNPACKED_MB,
) -> ReadOptions:
    fields = dict(locals())
    if fields.pop("no_header") and header_row:
        raise UserError("--header-row and --no-header contradict each other. Give one.")
    fields["skip_row"] = tuple(skip_row) if skip_row else None
    fields["header_row"] = 0 if no_header else header_row
    return ReadOptions(**fields)


def with_groups(**groups: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Replace each named parameter of a command by the options of a function, whose result it then gets."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        members = {name: inspect.signature(group).parameters for name, group in groups.items()}

        @functools.wraps(command)
        def grouped(**given: Any) -> Any:
            for name, group in groups.items():
                given[name] = group(**{member: given.pop(member) for member in members[name]})
            return command(**given)

        parameters = [
            member.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for name, parameter in inspect.signature(command).parameters.items()
            for member in (members[name].values() if name in groups else [parameter])
        ]
        grouped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        grouped.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return grouped

    return decorate


@with_groups(texts=text_file)
def labelled_file(
    *,
    label_column: Annotated[str | None, _option(_READING, "C", "A name, or a number from 1.")] = None,
    texts: ReadOptions,
    multi_label: Annotated[
        bool,
        _option(_READING, None, "A text may have several labels, as in 'billing; urgent'.", "--multi-label"),
    ] = False,
    exact_labels: Annotated[
        bool, _option(_READING, None, "Take every label as it is written.", "--exact-labels")
    ] = False,
    max_classes: Annotated[
        int | None, _option(_LIMITS, "N", "Different labels.", min=2, show_default=str(reader.MAX_CLASSES))
    ] = None,
) -> ReadOptions:
    fields = dict(locals())
    return replace(fields.pop("texts"), **fields)


def model_settings(
    vectors: Annotated[str | None, _option(_MODEL, "NAME_OR_PATH", "Word vectors, such as glove.")] = None,
    embedder: Annotated[str | None, _option(_MODEL, "DIR", "A trained embedder, as input.")] = None,
    parser: Annotated[str | None, _option(_MODEL, "NAME_OR_PATH", "The spaCy pipeline.")] = None,
    epochs: Annotated[int | None, _option(_MODEL, "N", "The most passes over the data.", min=1)] = None,
    assignments: Annotated[
        list[str] | None, _option(_MODEL, "NAME=VALUE", "Any other parameter. May be repeated.", "--set")
    ] = None,
    max_vocabulary: Annotated[int | None, _option(_LIMITS, "N", "Different words.", min=1)] = None,
    max_memory_gb: Annotated[float | None, _option(_LIMITS, "GB", "The graph's memory.", min=0)] = None,
    encoder: Annotated[
        str | None,
        _option(_MODEL, "NAME_OR_PATH", "A pretrained ONNX encoder, for weft or a sentence model."),
    ] = None,
) -> dict[str, Any]:
    settings = {name: value for name, value in locals().items() if value is not None}
    for assignment in settings.pop("assignments", ()):
        name, equals, value = assignment.partition("=")
        name = name.strip().replace("-", "_")
        if not equals or not name:
            raise UserError(f"--set got {assignment!r}. Write NAME=VALUE, such as --set dropout=0.3.")
        if name in settings:
            raise UserError(f"{name} is set twice. Give it once.")
        is_a_choice = name.rpartition("__")[2] == "edges"  # One of its values is the word "none".
        settings[name] = "none" if (read := _value(value.strip())) is None and is_a_choice else read
    return settings


@with_groups(settings=model_settings, reading=labelled_file)
def training(
    *,
    unlabeled: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="More texts, without labels, for weft.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="One seed gives one result on the CPU.")] = 0,
    device: Device = "auto",
    backend: Backend = None,
    settings: dict[str, Any],
    reading: ReadOptions,
    unlabeled_column: Annotated[
        list[str] | None, _option(_READING, "C", "The unlabelled file's texts. Repeat it to join several.")
    ] = None,
) -> dict[str, Any]:
    """The keywords that `train`, `compare` and `audit` share."""
    more = {"unlabeled": unlabeled or (), "unlabeled_column": tuple(unlabeled_column or ())}
    return {"seed": seed, "settings": settings, "reading": reading, "device": device, **more}


def _value(text: str) -> Any:
    """A number, true, false, none or a list if it reads as one, and else the text itself."""
    spelt = {"true": "true", "false": "false", "none": "null"}.get(text.lower(), text)
    try:
        return json.loads("0" + spelt if spelt.startswith(".") else spelt)
    except ValueError:
        return text


def check_repeats(command: Any, arguments: Sequence[str], context: Any) -> None:
    """Refuse two values for an option that takes one. The parser would keep the last in silence."""
    command = copy.copy(command)
    command.params = list(map(copy.copy, command.params))
    single = [p for p in command.params if isinstance(p, TyperOption) and not (p.multiple or p.is_flag)]
    for option in single:
        option.multiple = True
    own = type(context)(command, parent=context, info_name=command.name)
    given = command.make_parser(own).parse_args(list(arguments))[0]
    for option in single:
        if len(values := list(dict.fromkeys(given.get(option.name) or ()))) > 1:
            hint = " For several labels a text, put them in one column and add --multi-label."
            raise UserError(
                f"{option.opts[0]} takes one value, and got {values[0]!r} and {values[1]!r}. Give it once."
                + hint * (option.name == "label_column")
            )
