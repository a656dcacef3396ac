"""The corpora of a benchmark: ours by name, or the user's files with a fixed split."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from wordweft.datasets import catalogue, download
from wordweft.datasets.corpora import Split, limited, load_corpus
from wordweft.datasets.tables import ReadOptions, read_labelled
from wordweft.datasets.tables.options import Location
from wordweft.errors import UserError, unknown_name
from wordweft.models.base import MIN_ROWS
from wordweft.models.copies import Groups, copy_groups, without_copies
from wordweft.models.training.split import hold_out
from wordweft.replication.benchmark.file_split import split_rows
from wordweft.replication.engine.cells import Attachment, Scale

Protocol = Literal["induct", "thesis", "field"]

# The test set of R8A-generated is made by the paper's own task. Read by name, it is R8's.
_OURS = [
    name for name, each in catalogue.CATALOGUE.items() if each.kind == "corpus" and name != "R8A-generated"
]
_FIELDS_OWN = ("field", "20NG-textgcn")


@dataclass(frozen=True)
class Data:
    train: Split
    """A share of the labels is the start of these rows."""
    scored: Split
    unlabeled: list[str]
    validation: Split
    """The corpus's own, unless those are the scored rows. Otherwise empty."""


@dataclass(frozen=True, eq=False)
class Column:
    """One corpus with one share of its labels: a column of the table."""

    title: str
    share: float
    rows: int
    attachment: Attachment | None = None
    """A file's rows."""
    copies: Groups | None = None
    """Among a file's scored rows."""
    stand_in: bool = False

    @property
    def name(self) -> str:
        """As a paper would print it."""
        if self.title in _OURS:
            return catalogue.entry(self.title).stands_in_for or self.title
        return re.sub(r"(?i)(?<=.)(\.[a-z][a-z2]+)+$", "", Path(self.title).name) or self.title

    @property
    def percent(self) -> str:
        return f"{100 * self.share:g}%"


def columns(
    corpora: Sequence[Location],
    shares: Sequence[float],
    protocol: Protocol,
    scale: Scale,
    reading: ReadOptions,
) -> list[Column]:
    # The cpu scale's stand-in for 20NG is the field's original.
    names = {each: _catalogue_name(each, "cpu" if protocol == "field" else scale) for each in corpora}
    if not names:
        raise UserError("There is no corpus to run on. Name one or more.")
    if all(names.values()) and reading != ReadOptions():
        raise UserError("The options for reading a file have no file to read. Name one in --corpora.")
    if reading.multi_label:
        raise UserError("A benchmark takes one label a text. For several, use `wordweft compare`.")
    download.announce(filter(None, names.values()))
    found = []
    for title, name in {name or str(place): name for place, name in names.items()}.items():
        data = catalogued(name, protocol) if name else _read(title, protocol, reading)
        attachment, copies = (None, None) if name else (_attached(data), copy_groups(data.scored.texts))
        stand_in = bool(name and catalogue.entry(name).stands_in_for and (protocol, name) != _FIELDS_OWN)
        for share in shares or [_papers_share(name) if name and protocol == "induct" else 1.0]:
            rows = int(share * len(data.train) + 1e-9)  # Or 0.29 of 100 rows would be 28.
            found.append(Column(title, share, rows, attachment, copies, stand_in))
            if rows < MIN_ROWS or len(set(data.train.labels[:rows])) < 2:
                raise UserError(
                    f"{found[-1].percent} of the {len(data.train):,} training rows of {title} is {rows}, and "
                    f"a model needs {MIN_ROWS} or more, in two classes. Raise --labels, or add rows."
                )
    return found


def _catalogue_name(place: Location, scale: Scale) -> str | None:
    if place in _OURS:
        name = catalogue.resolve(str(place), scale)
        if name not in _OURS:
            raise UserError(f"The stand-in for {place} serves only `wordweft replicate`. Use --scale paper.")
        return name
    if str(place) != "-" and not Path(place).exists():
        raise unknown_name("file or corpus", str(place), _OURS)
    return None


def _papers_share(name: str) -> float:
    labelled, rest = limited(load_corpus(name))
    return round(len(labelled) / (len(labelled) + len(rest)), 2)


@lru_cache(maxsize=1)
def catalogued(name: str, protocol: Protocol) -> Data:
    corpus = load_corpus(name)
    if protocol == "thesis" and not corpus.validation:
        raise UserError(
            f"{name} has no validation rows, on which the thesis's protocol chooses an epoch. "
            "Use emotion, disaster or imdb, or --protocol induct."
        )
    scored = corpus.validation if protocol == "thesis" else corpus.test or corpus.validation
    assert scored
    return Data(corpus.train, scored, [], (scored is corpus.test and corpus.validation) or Split([], []))


def _read(path: str, protocol: Protocol, reading: ReadOptions) -> Data:
    found = read_labelled(path, reading, keep_rows=True)
    rows = Split(found.texts, found.labels)
    train, scored, dev = map(rows.take, split_rows(path, found, "dev" if protocol == "thesis" else "test"))
    return Data(train, scored, without_copies(found.unlabeled, scored.texts), dev)


def for_choosing(train: Split, validation: Split, seed: int) -> tuple[Split, Split]:
    """The rows that a grid's settings train on and are compared on. Each seed holds out another tenth."""
    if validation:
        return train, validation
    targets = np.unique(train.labels, return_inverse=True)[1]
    held = hold_out(targets, 0.1, np.random.default_rng(seed), groups=copy_groups(train.texts))
    if not held.any():
        raise UserError("No training row can be spared to choose among a grid's settings. Raise --labels.")
    return train.take(np.flatnonzero(~held)), train.take(np.flatnonzero(held))


def _attached(data: Data) -> Attachment:
    content = json.dumps(astuple(data)).encode()
    return Attachment(hashlib.sha256(content).hexdigest(), content)


def unpacked(attachment: Attachment) -> Data:
    train, scored, unlabeled, validation = json.loads(attachment.content)
    return Data(Split(*train), Split(*scored), unlabeled, Split(*validation))
