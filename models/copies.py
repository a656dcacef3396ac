"""Which texts are near-copies of one another. Every split that we choose keeps those on one side."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wordweft.models.words import split_plain_words

Groups = NDArray[np.intp]
"""For each row, the number of the first row of its group."""

_LETTERS = "a-z\u00df-\u052f"  # Latin, Greek and Cyrillic. Chinese has no spaces to end a code.
# A number, date, code, link or address.
_CODE = re.compile(
    rf"(?<![{_LETTERS}\d])(?<![{_LETTERS}\d][-_.+])(?:[{_LETTERS}]++[-_.+])*+[{_LETTERS}]*+(?:[\d@]|://)"
    rf"(?:[-_.+@/:?=&%]*+[{_LETTERS}\d])*+"
)
_REPLY = re.compile(r"^(?:\s*+(?:re|fwd?|aw|wg)\s*+:)++")
_RAREST_WORDS = 3
_SHARED_WEIGHT = 0.7

_by_row = ContextVar("by_row", default=False)


@contextmanager
def papers_splits() -> Iterator[None]:
    """In here no text is a copy, so rows are held out at random, as the papers do. R8 has copies."""
    token = _by_row.set(True)
    try:
        yield
    finally:
        _by_row.reset(token)


def wording(text: str) -> str:
    """A text's words and emoji, without case, punctuation, numbers, codes and addresses."""
    text = _REPLY.sub("", unicodedata.normalize("NFKC", text).casefold())
    words = split_plain_words(_CODE.sub(" ", text))
    codes = sum(code[0].isalpha() for code in _CODE.findall(text))
    if codes > len(words) or not words:  # Then they are what the text says.
        words = [word for word in split_plain_words(text) if not (codes and word.isdigit())]
    return " ".join(words or text.split())


def copy_groups(texts: Sequence[str], group_copies: bool = True) -> Groups:
    """Texts are in one group if their `wording` is the same, or if they share most of their words' weight.

    A word weighs its inverse document frequency, so a footer that all texts have joins none of them. A text
    is compared only with the first texts that have its rarest words. So the time is linear, and small
    differences cannot chain unlike texts together. Without `group_copies`, each row is a group.
    """
    if _by_row.get() or not group_copies:
        return np.arange(len(texts))
    wordings = list(map(wording, texts))
    first: dict[str, int] = {}
    for row, each in enumerate(wordings):
        first.setdefault(each, row)
    counts = Counter(word for each in first for word in set(each.split()))
    weight = {word: math.log((len(first) + 1) / count) for word, count in counts.items()}.__getitem__
    originals: dict[str, tuple[int, str, float]] = {}  # By each of their rarest words.
    for each, row in first.items():
        words = frozenset(each.split())
        total = math.fsum(map(weight, words))
        rarest = sorted((counts[word], word) for word in words if counts[word] > 1)[:_RAREST_WORDS]
        for original, its_words, its_total in (originals[word] for _, word in rarest if word in originals):
            needed = _SHARED_WEIGHT * max(total, its_total)
            if total >= needed and math.fsum(map(weight, words.intersection(its_words.split()))) >= needed:
                first[each] = original
                break
        else:
            listed = " ".join(words)  # A set would take ten times the memory.
            for _, word in rarest:
                originals.setdefault(word, (row, listed, total))
    return np.array([first[each] for each in wordings], np.intp)


def without_copies(texts: Sequence[str], of: Sequence[str]) -> list[str]:
    """Those of `texts` that are no near-copy of one in `of`."""
    groups = copy_groups([*of, *texts])[len(of) :] if texts else ()
    return [text for text, group in zip(texts, groups, strict=True) if group >= len(of)]


def texts_having(counts: sparse.sparray | sparse.spmatrix, groups: Groups) -> NDArray[np.int64]:
    """For each column of a matrix with a row a text, how many texts have it. Near-copies count as one."""
    rows = np.arange(len(groups))
    members = sparse.csr_array((np.ones(len(rows), bool), (groups, rows)), shape=(len(rows), len(rows)))
    return np.bincount((members @ sparse.csr_array(counts != 0)).indices, minlength=counts.shape[1])
