"""The spaCy pipeline and the pretrained encoder that the cells of both papers read texts with."""

from dataclasses import replace
from pathlib import Path

from wordweft.models.encoder.model import check_extra
from wordweft.replication.engine.cells import Cell, Requirement

PIPELINE = "en_core_web_sm"
ENCODER = "all-MiniLM-L6-v2"


def pipeline_folder(name: str = PIPELINE) -> Path:
    """The pipeline that a cell names. `WORDWEFT_PARSER` may say where it is, but cannot swap it."""
    from wordweft.models.parsing.parser import find_parser

    parser = find_parser()
    return (parser if parser.name == name else find_parser(name)).folder


PARSER = (Requirement("the spaCy pipeline", pipeline_folder),)
_EXTRA = Requirement("the encoder extra", check_extra)


def with_encoder(cell: Cell) -> Cell:
    """The cell, with the encoder in place of any word vectors. Where the extra is missing, it is left out."""
    params, requires = {**cell.params, "encoder": ENCODER}, (*cell.requires, _EXTRA)
    return replace(cell, params=params, resources=(ENCODER,), requires=requires, optional=True)
