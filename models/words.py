"""Words in any script, their character n-grams, and texts as counts of them."""

import re
import string
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain, count, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wordweft.errors import UserError

UNSPACED = (
    "\u0e00-\u0eff"  # Thai, Lao
    "\u1000-\u109f\u1780-\u17ff"  # Myanmar, Khmer
    "\u3005-\u3007\u3041-\u309a\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff"  # kana
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
)
"""The scripts written without spaces between words, as the inside of a character class."""

_UNSPACED_RUN = re.compile(f"([{UNSPACED}]+)")
_SPACED_LETTER = f"[^\\W\\d_{UNSPACED}]"
# A version may follow, as in C++17. A letter may not: that is a hashtag, or part of an address.
_SIGNED_LETTER = re.compile(f"(?<!{_SPACED_LETTER}|\\d)([A-Za-z](?:\\+\\+|#))(?![A-Za-z+#])")
_PICTOGRAPHS = "\u2600-\u27bf\U0001f000-\U0001faff"
_ASCII_WORD = string.ascii_letters + string.digits
_ASCII_FOLD = bytes(ord(chr(code).lower()) if chr(code) in _ASCII_WORD else ord(" ") for code in range(256))
NGRAM_SIZES = (3, 4, 5)
LONGEST_WORD = 40


@cache
def _word_pattern() -> re.Pattern[str]:
    # Python's \w leaves out combining marks, which are the vowels of Hindi, Tamil and many others.
    codes = chain(range(0x300, 0x3100), range(0xA600, 0xAC00), range(0xFB00, 0xFE00), range(0x11000, 0x12000))
    marks = "".join(chr(code) for code in codes if unicodedata.category(chr(code))[0] == "M")
    return re.compile(f"\\w[\\w{marks}]*|[{_PICTOGRAPHS}]")


def split_words(text: str) -> list[str]:
    """Lower-case words and emoji. A script without spaces gives each character and each adjacent pair.

    A lone letter keeps a `++` or `#` after it, so that C, C++ and C# are three words.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u266f", "#")  # The musical sharp.
    if "+" not in text and "#" not in text:
        return split_plain_words(text)
    words: list[str] = []
    for index, part in enumerate(_SIGNED_LETTER.split(text)):
        words += [part.lower()] if index % 2 else split_plain_words(part)
    return words


def split_plain_words(text: str) -> list[str]:
    """`split_words` with every sign dropped, as the first version of the saved word table reads texts."""
    if text.isascii():
        return text.encode().translate(_ASCII_FOLD).decode().split()
    text = unicodedata.normalize("NFKC", text).lower().replace("_", " ")
    words: list[str] = []
    for index, part in enumerate(_UNSPACED_RUN.split(text)):
        if index % 2:
            words += (part[start : start + size] for start in range(len(part)) for size in (1, 2))
            words.pop()  # The last character starts no pair.
        else:
            words += _word_pattern().findall(part)
    return words


def ngrams(word: str) -> list[str]:
    """A word's character n-grams, with a space for each end. Only the start of a very long word is read."""
    padded = f" {word[:LONGEST_WORD]} "
    return [padded[start : start + size] for size in NGRAM_SIZES for start in range(len(padded) - size + 1)]


@dataclass(frozen=True)
class Sequences:
    """Lists of words, as one run of indices into `vocabulary`."""

    vocabulary: list[str]
    indices: NDArray[np.int32]
    bounds: NDArray[np.int64]
    """List `i` is `indices[bounds[i] : bounds[i + 1]]`."""

    @classmethod
    def of(cls, lists: Iterable[list[str]], max_vocabulary: int | None = None) -> "Sequences":
        index: defaultdict[str, int] = defaultdict(count().__next__)
        sizes = [0]

        def measured() -> Iterator[list[str]]:
            for words in lists:
                sizes.append(len(words))
                yield words
                if max_vocabulary is not None:
                    check_vocabulary(len(index), max_vocabulary)

        indices = np.fromiter(map(index.__getitem__, chain.from_iterable(measured())), np.int32)
        return cls(list(index), indices, np.cumsum(sizes, dtype=np.int64))

    def since(self, first: int) -> "Sequences":
        """The lists from number `first` on, with the same vocabulary."""
        start = self.bounds[first]
        return Sequences(self.vocabulary, self.indices[start:], self.bounds[first:] - start)

    def alphabetical(self) -> "Sequences":
        """The same lists, with the vocabulary sorted."""
        places = np.argsort(alphabetical(self.vocabulary)).astype(np.int32)
        return Sequences(sorted(self.vocabulary), places[self.indices], self.bounds)

    def counts(self) -> sparse.csr_matrix:
        """One row a list and one column a word."""
        return count_matrix(self.indices.copy(), self.bounds, len(self.vocabulary))


def count_words(lists: Iterable[list[str]]) -> tuple[list[str], sparse.csr_matrix]:
    """The distinct words, and each list's count of each.

    They are in alphabetical order, so a sum over a text is rounded the same way in any batch.
    """
    found = Sequences.of(lists).alphabetical()
    return found.vocabulary, count_matrix(found.indices, found.bounds, len(found.vocabulary))


def alphabetical(words: list[str]) -> list[int]:
    """The indices that sort these words."""
    return sorted(range(len(words)), key=words.__getitem__)


def look_up(words: list[str], rows: Mapping[str, int]) -> NDArray[np.intp]:
    """Each word's row, or else -1."""
    return np.fromiter(map(rows.get, words, repeat(-1)), np.intp, len(words))


def rows_of(table: NDArray[Any], rows: NDArray[np.intp]) -> NDArray[Any]:
    """These rows of a table, which may be empty, with zeros for -1."""
    found = table.take(rows, axis=0) if len(table) else np.zeros((len(rows), *table.shape[1:]), table.dtype)
    found[rows < 0] = 0
    return found


def count_matrix(indices: NDArray[np.int32], bounds: NDArray[np.int64], width: int) -> sparse.csr_matrix:
    """How often each index occurs between each pair of bounds. It reorders `indices`."""
    if (len(bounds) - 1) * width < 2**31:
        # One sort of everything is several times as fast as SciPy's sort of each row.
        offsets = np.repeat(np.arange(len(bounds) - 1, dtype=np.int32) * width, np.diff(bounds))
        indices += offsets
        indices.sort()
        indices -= offsets
    ones = np.ones(len(indices), np.float32)
    counts = sparse.csr_matrix((ones, indices, bounds.copy()), shape=(len(bounds) - 1, width))
    counts.sum_duplicates()
    return counts


def damped(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    """1 + ln(count): a word's second use says less than its first."""
    return sparse.csr_matrix((1 + np.log(counts.data), counts.indices, counts.indptr), shape=counts.shape)


def check_vocabulary(size: int, limit: int) -> None:
    if size > limit:
        raise UserError(
            f"The texts have more than {limit:,} distinct words. "
            "Remove ids and encoded data from them, or raise --max-vocabulary (max_vocabulary in Python)."
        )
