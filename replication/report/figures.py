"""A figure as PNG and PDF. The same records give the same bytes."""

import hashlib
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path

from wordweft.replication.engine.records import encode
from wordweft.replication.engine.targets import Figure
from wordweft.replication.report import style
from wordweft.replication.report.contents import Item


def _stamp(item: Item) -> str:
    """Names the records that a figure was drawn from. It is kept in the PNG's metadata."""
    records = "".join(sorted(map(encode, item.records.values())))
    return f"wordweft records {hashlib.sha256(f'{item.scale}{records}'.encode()).hexdigest()[:16]}"


def paths(item: Item, folder: Path) -> list[Path]:
    return [folder / f"{item.target.name}{suffix}" for suffix in (".png", ".pdf")]


def is_current(item: Item, folder: Path) -> bool:
    """Whether the files in `folder` were drawn from these records. It needs no matplotlib."""
    png, pdf = paths(item, folder)
    if not item.drawable:
        return not (png.exists() or pdf.exists())
    return png.exists() and pdf.exists() and _stamp(item).encode() in png.read_bytes()


def draw(item: Item) -> tuple[bytes, bytes]:
    """The PNG and the PDF."""
    assert isinstance(item.target, Figure)
    return as_files(partial(item.target.draw, item.records, item.scale), _stamp(item))


def as_files(drawing: Callable[[], style.Drawing], source: str) -> tuple[bytes, bytes]:
    """The PNG and the PDF of what `drawing` gives in our style."""
    import matplotlib.style

    png, pdf = io.BytesIO(), io.BytesIO()
    with matplotlib.style.context(["default", style.SETTINGS]):  # Whatever the user's matplotlibrc says.
        figure = drawing()
        figure.savefig(png, format="png", metadata={"Software": None, "Source": source})
        figure.set_layout_engine("none")  # It is laid out now, and doing so again takes as long as drawing.
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Creator": None, "Producer": None})
    return png.getvalue(), pdf.getvalue()
