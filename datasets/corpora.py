"""The catalogue's corpora as texts and labels, and the paper's limited training sets."""

import random
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from wordweft.datasets.catalogue import entry
from wordweft.datasets.download import locate
from wordweft.datasets.wikipedia_pages import page_sentences
from wordweft.errors import UserError, warn

_IMDB_ROWS = 10_000
_WIKIPEDIA_SENTENCES = 7_800_000
_R8_TEST_ROWS = 2189
_LIMITED_SHARE = 0.05
_OTHER_LIMITED_SHARES = {"20NG": 0.01, "20NG-textgcn": 0.01, "sample": 0.5}


@dataclass(frozen=True, repr=False)
class Split:
    texts: list[str]
    labels: list[str]

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"<Split of {len(self):,} texts in {len(set(self.labels))} classes>"

    def take(self, rows: Iterable[int]) -> "Split":
        """These rows, in this order."""
        return _split((self.texts[row], self.labels[row]) for row in rows)


@dataclass(frozen=True)
class Corpus:
    name: str
    train: Split
    validation: Split | None = None
    test: Split | None = None


def load_corpus(name: str) -> Corpus:
    """A corpus of the catalogue, downloaded if need be. `"sample"` comes with the package."""
    entry(name, "corpus")
    return _READERS.get(name, _authors_csv)(name, locate(name))


def limited(corpus: Corpus, draw: int = 0) -> tuple[Split, Split]:
    """The limited training set, and the rest of the training split.

    Draw 0 is the paper's: the first 5% of the rows, or 1% for 20NG. Any other is a seeded random draw
    of the same size.
    """
    rows = len(corpus.train)
    size = int(_OTHER_LIMITED_SHARES.get(corpus.name, _LIMITED_SHARE) * rows)
    order = _shuffled(rows, draw) if draw else list(range(rows))
    return corpus.train.take(order[:size]), corpus.train.take(order[size:])


def augmented_test(corpus: Corpus, times: int) -> Split:
    """The start of R8A's test set that is `times` as large as R8's. A file with fewer rows is refused."""
    rows, wanted = len(corpus.test or ()), times * _R8_TEST_ROWS
    if corpus.test is None or rows < wanted:
        raise UserError(
            f"{corpus.name!r} has {rows:,} test rows, but {times} times R8's test set is {wanted:,}.\n"
            "Use --scale cpu, which generates the augmented copies."
        )
    return corpus.test.take(range(wanted))


def sentences(name: str) -> Iterator[str]:
    """Stream raw sentences in the file's order. Wikipedia's are sorted, so a prefix is no sample."""
    entry(name, "sentences")
    paths = locate(name)
    if name == "sample-sentences":
        (texts,) = _columns(paths[0], "text")
        return chain.from_iterable(re.split(r"(?<=[.?!]) +", text) for text in texts)
    if name == "wikipedia-pages":
        return page_sentences(line for path in paths for _, line in _lines(path))
    return _wikipedia(paths[0])


def _wikipedia(path: Path) -> Iterator[str]:
    """Kaggle publishes no checksum, and the start of a sorted file would pass for all of it."""
    count = 0
    for _, line in _lines(path):
        count += 1
        yield line
    if count < _WIKIPEDIA_SENTENCES:
        warn(
            f"{path} has {count:,} sentences, but the whole file has over {_WIKIPEDIA_SENTENCES:,}. "
            "Remove it and run `wordweft fetch wikipedia`."
        )


def _split(rows: Iterable[tuple[str, str]]) -> Split:
    pairs = list(rows)
    return Split([text for text, _ in pairs], [label for _, label in pairs])


def _shuffled(rows: int, seed: int) -> list[int]:
    order = list(range(rows))
    random.Random(seed).shuffle(order)
    return order


def _with_validation(name: str, rows: Split) -> Corpus:
    """Hold out a fixed fifth. The thesis gives no split, but its accuracies imply this size."""
    order = _shuffled(len(rows), seed=0)
    size = len(rows) * 4 // 5
    return Corpus(name, rows.take(order[:size]), validation=rows.take(order[size:]))


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    try:
        with path.open(encoding="utf-8-sig", newline="\n") as file:
            for number, line in enumerate(file, start=1):
                if stripped := line.strip():
                    yield number, stripped
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Unpack it, or download it again.") from error


def _columns(path: Path, *names: str) -> list[list[str]]:
    import pandas as pd

    # Without these arguments the text "null" would be missing and the label "01" a number.
    table = pd.read_csv(path, dtype=str, na_filter=False, usecols=list(names), encoding="utf-8")
    return [table[name].tolist() for name in names]


def _authors_csv(name: str, paths: list[Path]) -> Corpus:
    texts, labels, parts = _columns(paths[0], "text", "label", "train")
    train, test = _train_and_test(Split(texts, labels), parts)
    return Corpus(name, train, test=test)


def _train_and_test(rows: Split, parts: list[str]) -> tuple[Split, Split]:
    train, test = ([row for row, part in enumerate(parts) if part == name] for name in ("train", "test"))
    if neither := len(parts) - len(train) - len(test):  # The authors' own code passes over these too.
        warn(f"{neither:,} of the corpus's rows are marked neither 'train' nor 'test', and are left out.")
    return rows.take(train), rows.take(test)


def _textgcn(name: str, paths: list[Path]) -> Corpus:
    texts, index = (path.read_text(encoding="utf-8").removesuffix("\n").split("\n") for path in paths)
    fields = [line.split("\t") for line in index]
    rows = _split(zip(texts, (label for _, _, label in fields), strict=True))
    train, test = _train_and_test(rows, [part.rpartition("-")[2] for _, part, _ in fields])
    # The rows are grouped by label, and the limited set is a prefix.
    return Corpus(name, train.take(_shuffled(len(train), seed=0)), test=test)


def _emotion(name: str, paths: list[Path]) -> Corpus:
    def read(path: Path) -> Split:
        rows = (line.rpartition(";") for _, line in _lines(path) if line != "text;label_name")
        return _split((text, label) for text, _, label in rows)

    return Corpus(name, *map(read, paths))


def _disaster(name: str, paths: list[Path]) -> Corpus:
    return _with_validation(name, Split(*_columns(paths[0], "text", "target")))


def _films(path: Path) -> Iterator[tuple[str, str]]:
    for number, line in _lines(path):
        fields = line.split(" ::: ", 3)
        if len(fields) != 4:
            raise UserError(
                f"Line {number} of {path} is not `id ::: title ::: genre ::: description`. "
                "Use the data set's train_data.txt."
            )
        yield fields[3], fields[2]


def _imdb(name: str, paths: list[Path]) -> Corpus:
    rows = _split(islice(_films(paths[0]), _IMDB_ROWS))
    if len(rows) < _IMDB_ROWS:  # There is no checksum to catch a partial copy.
        raise UserError(
            f"{paths[0]} has {len(rows):,} films, but {name!r} is the first {_IMDB_ROWS:,}.\n"
            "Remove it and run `wordweft fetch imdb`, which gets the whole file."
        )
    return _with_validation(name, rows)


def _imdb_sample(name: str, paths: list[Path]) -> Corpus:
    return _with_validation(name, _split(chain.from_iterable(map(_films, paths))))


def _sample(name: str, paths: list[Path]) -> Corpus:
    return Corpus(name, *(Split(*_columns(path, "text", "label")) for path in paths))


_READERS: dict[str, Callable[[str, list[Path]], Corpus]] = {
    "20NG-textgcn": _textgcn,
    "emotion": _emotion,
    "disaster": _disaster,
    "imdb": _imdb,
    "imdb-sample": _imdb_sample,
    "sample": _sample,
}
