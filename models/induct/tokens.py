"""The tokens and vocabulary of the InducT-GCN paper, which follows Kim (2014)."""

import json
import string
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wordweft.errors import UserError, warn
from wordweft.models.copies import Groups, texts_having
from wordweft.models.induct.stop_words import STOP_WORDS
from wordweft.models.parameters import MAX_VOCABULARY
from wordweft.models.words import Sequences, count_matrix

_KEPT = (string.ascii_letters + string.digits + "(),!?'`").encode()
_BLANK_THE_REST = bytes(byte if byte in _KEPT else ord(" ") for byte in range(256))
_CLITICS = [(clitic, f" {clitic}") for clitic in ("'s", "'ve", "n't", "'re", "'d", "'ll")]
_MARKS = [(mark, f" {mark} ") for mark in "(),!?"]
_FILE = "vocabulary.json"
_USE_WEFT = "Use --model weft (WeftClassifier), which reads every script."
# English with a borrowed word here and there loses under 1% of its letters, and German over 10%.
_MUCH_LOST = 0.04


def tokenize(text: str) -> list[str]:
    """ASCII words, clitics and five punctuation marks, in lower case. Stop words are still in."""
    text = text.encode("utf-8", "surrogatepass").translate(_BLANK_THE_REST).decode("ascii")
    if "'" in text:
        for clitic, spaced in _CLITICS:
            text = text.replace(clitic, spaced)
    for mark, spaced in _MARKS:
        if mark in text:
            text = text.replace(mark, spaced)
    return text.lower().split()


def _damaged_words(texts: Sequence[str]) -> tuple[list[str], float]:
    """From an even sample, the words that `tokenize` cuts or drops, and their share of all the letters."""
    sample = " ".join(text[:500] for text in texts[:: max(1, len(texts) // 200)])
    if sample.isascii():
        return [], 0.0
    runs = groupby(unicodedata.normalize("NFC", sample), str.isalpha)
    words = ["".join(run) for is_word, run in runs if is_word]
    damaged = [word for word in words if not word.isascii()]
    return damaged, sum(map(len, damaged)) / max(1, sum(map(len, words)))


def warn_if_mostly_discarded(texts: Sequence[str], known_words: NDArray[np.int64] | None = None) -> None:
    """Training passes each text's count of `known_words`, and is refused if most of the text is lost.

    Without them the message is always the same, so that a stream of predictions shows it once.
    """
    damaged, share = _damaged_words(texts)
    # One "café" is a large share of one short text.
    if share < _MUCH_LOST or (len(damaged) < 3 and share <= 0.5):
        return
    if known_words is not None and share > 0.5:
        raise UserError(
            f"This model keeps only ASCII letters, so it would lose about {share:.0%} of these texts, in "
            f"words such as {damaged[0][:30]!r}. {_USE_WEFT}"
        )
    if known_words is None:
        loss = "Much of this text is lost, and known_words shows the rows left with no word."
    else:
        loss = (
            f"About {share:.0%} of this text is in such words (one is {damaged[0][:30]!r}), and "
            f"{np.count_nonzero(known_words == 0):,} of {len(texts):,} rows are left with no word."
        )
    warn(
        f"This model keeps only ASCII letters, so it cuts or drops words that have others. {loss} {_USE_WEFT}"
    )


def ranges(starts: NDArray[np.int64], sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    """`range(start, start + size)` for each pair, end to end."""
    return np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)


@dataclass(frozen=True)
class Documents:
    """Texts as word ids, laid end to end. Document `i` is `ids[starts[i]:starts[i + 1]]`."""

    ids: NDArray[np.int32]
    starts: NDArray[np.int64]
    vocabulary_size: int
    vectors: NDArray[np.float32] | None = None
    """An encoder's, one a document."""

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> NDArray[np.int32]:
        return self.ids[self.starts[index] : self.starts[index + 1]]

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    def take(self, rows: NDArray[np.intp], max_length: int | None = None) -> "Documents":
        """These documents, in this order, each cut to `max_length`."""
        lengths = np.minimum(self.starts[rows + 1] - self.starts[rows], max_length or len(self.ids))
        starts = np.concatenate([[0], np.cumsum(lengths)])
        vectors = None if self.vectors is None else self.vectors[rows]
        return Documents(self.ids[ranges(self.starts[rows], lengths)], starts, self.vocabulary_size, vectors)

    def counts(self) -> sparse.csr_array:
        """How often each document has each word."""
        return sparse.csr_array(count_matrix(self.ids.copy(), self.starts, self.vocabulary_size))


class Vocabulary(Mapping[str, int]):
    """From each word to its place in `words`."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(words)
        self._ids = {word: index for index, word in enumerate(self.words)}
        self.is_word = np.array([any(map(str.isalnum, word)) for word in self.words], bool)
        """False for the punctuation marks."""

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __getitem__(self, word: str) -> int:
        return self._ids[word]

    @classmethod
    def learn_and_encode(
        cls,
        texts: Sequence[str],
        min_count: int = 2,
        max_size: int = MAX_VOCABULARY,
        min_texts: int = 1,
        groups: Groups | None = None,
    ) -> tuple["Vocabulary", Documents]:
        """The words seen `min_count` times or more, less the stop words, sorted; and the texts encoded.

        A word must also be in `min_texts` of the `groups` of near-copies. The defaults are the paper's rule.
        """
        tokens = Sequences.of(map(tokenize, texts))
        kept = np.bincount(tokens.indices) >= min_count
        if min_texts > 1:
            groups = np.arange(len(texts)) if groups is None else groups
            kept &= texts_having(tokens.counts(), groups) >= min_texts
        words = sorted({tokens.vocabulary[index] for index in np.flatnonzero(kept)}.difference(STOP_WORDS))
        if not any(character.isalnum() for word in words for character in word):
            warn_if_mostly_discarded(texts, np.zeros(len(texts), np.int64))  # That would be the cause.
            spread = f", in {min_texts} texts that are no near-copies (min_texts)," if min_texts > 1 else ""
            raise UserError(
                f"The texts have no usable words: this model needs ASCII words that occur {min_count} times "
                f"or more{spread} and are not English stop words. Check the text column. {_USE_WEFT}"
            )
        if len(words) > max_size:
            raise UserError(
                f"The vocabulary has {len(words):,} words, over the limit of {max_size:,}. "
                "Raise --max-vocabulary (max_vocabulary), or raise min_count."
            )
        vocabulary = cls(words)
        ids = np.array([vocabulary._ids.get(word, -1) for word in tokens.vocabulary], np.int32)
        documents = vocabulary._known(ids[tokens.indices], tokens.bounds)
        warn_if_mostly_discarded(texts, vocabulary.count_words(documents))
        return vocabulary, documents

    @classmethod
    def read(cls, folder: Path) -> "Vocabulary":
        return cls(json.loads((folder / _FILE).read_bytes()))

    def write(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(self.words), "utf-8")

    def encode(self, texts: Sequence[str]) -> Documents:
        """Each text's known words, in order."""
        found: list[int] = []
        ends = [0]
        lookup, unknown = self._ids.get, repeat(-1)
        for text in texts:
            found.extend(map(lookup, tokenize(text), unknown))
            ends.append(len(found))
        return self._known(np.array(found, np.int32), np.array(ends))

    def _known(self, ids: NDArray[np.int32], bounds: NDArray[np.int64]) -> Documents:
        known = np.flatnonzero(ids >= 0)
        return Documents(ids[known], np.searchsorted(known, bounds), len(self))

    def count_words(self, documents: Documents) -> NDArray[np.int64]:
        """Each document's known words. The punctuation marks are tokens, but no sign of a readable text."""
        return np.diff(np.searchsorted(np.flatnonzero(self.is_word[documents.ids]), documents.starts))
