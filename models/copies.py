"""Which texts are near-copies of one another. Every split that we choose keeps those on one side."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.ndimage import maximum_filter1d

from wordweft.models.words import UNSPACED, split_plain_words

Groups = NDArray[np.intp]
"""For each row, the number of the first row of its group."""

_LETTERS = "a-z\u00df-\u052f"  # Latin, Greek and Cyrillic. Chinese has no spaces to end a code.
# A number, date, code, link or address.
_CODE = re.compile(
    rf"(?<![{_LETTERS}\d])(?<![{_LETTERS}\d][-_.+])((?:[{_LETTERS}]++[-_.+])*+[{_LETTERS}]*+(?:[\d@]|://)"
    rf"(?:[-_.+@/:?=&%]*+[{_LETTERS}\d])*+[-_.+@/:?=&%]*+)"  # Or each sign at the end is tried again.
)
_SIGN_OF_CODE = re.compile(r"[\d@]|://")
_PAIR = re.compile(f"[{UNSPACED}]{{2}}")
_REPLY = re.compile(r"^(?:\s*+(?:re|fwd?|aw|wg)\s*+:)++")
_HASH_BITS = 38
_FEWEST_STOCK, _RAREST_PHRASES, _CANDIDATES = 4, 12, 3
_SHARED_WEIGHT, _LEAST_SHARED_WEIGHT, _TELLING_WEIGHT = 0.7, 0.35, 2.5
_GREETING, _SIGNATURE, _TELLING_WORDS = 6, 14, 6  # In words.


def wording(text: str) -> str:
    """A text's words and emoji, without case, punctuation, numbers, codes and addresses."""
    text = _REPLY.sub("", unicodedata.normalize("NFKC", text).casefold())
    parts = _CODE.split(text) if _SIGN_OF_CODE.search(text) else [text]
    words, codes = split_plain_words(" ".join(parts[::2])), sum(code[0].isalpha() for code in parts[1::2])
    if codes > len(words) or not words:  # Then they are what the text says.
        words = [word for word in split_plain_words(text) if not (codes and word.isdigit())]
    return " ".join(words or text.split())


def fingerprint(text: str) -> bytes:
    """Four bytes for each word of the `wording`. Chinese is read by characters, without their pairs."""
    words = _PAIR.sub("", wording(text)).encode(errors="replace").split()
    return np.fromiter(map(crc32, words), "<u4").tobytes()


def copy_groups(texts: Sequence[str], group_copies: bool = True) -> Groups:
    """The groups of near-copies. Without `group_copies`, each row is a group."""
    if not group_copies:
        return np.arange(len(texts))
    return fingerprint_groups(list(map(fingerprint, texts)))


def fingerprint_groups(fingerprints: Sequence[bytes]) -> Groups:
    """Texts are in one group if their `wording` is the same, or `_alike` but for stock phrases.

    A text is compared only with a few first texts of groups, which have its rarest phrases. So the time is
    linear, and small differences cannot chain unlike texts together.
    """
    first: dict[bytes, int] = {}
    for row, each in enumerate(fingerprints):
        first.setdefault(each, row)
    words, texts = np.frombuffer(b"".join(first), "<u4"), np.arange(len(first) + 1, dtype=np.int32)
    owners = np.repeat(texts[:-1], [len(each) // 4 for each in first])
    # What many texts have word for word is a footer or a template, and says nothing of any one of them.
    stock = _words_of(_phrases(words, owners) >> _HASH_BITS > max(_FEWEST_STOCK, math.isqrt(len(first))))
    words, owners = words[~stock], owners[~stock]
    phrases, bounds = _phrases(words, owners), np.searchsorted(owners, texts).tolist()
    weights = 1 - np.log(_texts_with(words, owners)) / math.log(len(first) + 1)
    originals: dict[int, list[tuple[int, int, int]]] = {}  # By each of their rarest phrases.
    for (each, row), start, end in zip(first.items(), bounds, bounds[1:], strict=False):
        own = phrases[start:end]
        rarest = sorted(set(own[own >> _HASH_BITS > 1].tolist()))[:_RAREST_PHRASES]
        votes = Counter(other for phrase in rarest for other in originals.get(phrase, ())[:_CANDIDATES])
        for (original, *its), _ in votes.most_common(_CANDIDATES):
            if _alike(words, weights, phrases, slice(start, end), slice(*its)):
                first[each] = original
                break
        else:
            for phrase in rarest:
                originals.setdefault(phrase, []).append((row, start, end))
    return np.array([first[each] for each in fingerprints], np.intp)


def _texts_with(keys: NDArray[Any], owners: NDArray[np.int32]) -> NDArray[np.int32]:
    """For each place, how many texts have its key. `owners` is each place's text, in rising order."""
    order, counts = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int32)
    new_key = np.diff(keys[order], prepend=~keys[order[:1]]) != 0
    runs = np.cumsum(new_key, dtype=np.int32) - 1
    counts[order] = np.bincount(runs[new_key | (np.diff(owners[order], prepend=0) != 0)])[runs]
    return counts


def _phrases(words: NDArray[np.uint32], owners: NDArray[np.int32]) -> NDArray[np.int64]:
    """For the three words from each place on: how many texts have them, then their hash. 0 at the end."""
    hashes = np.zeros(len(words), np.int64)
    for step in range(3):
        hashes = (hashes + np.roll(words, -step)) * 0x2545F4914F6CDD1D
    hashes = (hashes >> 63 - _HASH_BITS) % (1 << _HASH_BITS)
    hashes[owners != np.append(owners, [-1, -1])[2:]] = 0
    return np.where(hashes, _texts_with(hashes, owners).astype(np.int64) << _HASH_BITS | hashes, 0)


def _alike(words: NDArray[Any], weights: NDArray[Any], phrases: NDArray[Any], one: slice, two: slice) -> bool:
    """Whether two texts share most of their words' weight, which is 1 for a word that no other text has.

    If they share enough to tell, a few words before and after are taken for a greeting and a signature.
    """
    if max(sizes := (one.stop - one.start, two.stop - two.start)) > 4 * min(sizes) + _SIGNATURE:
        return False
    weight, its_weight = (dict(zip(words[t].tolist(), weights[t].tolist(), strict=True)) for t in (one, two))
    shared = math.fsum(map(weight.__getitem__, weight.keys() & its_weight.keys()))
    total = max(math.fsum(weight.values()), math.fsum(its_weight.values()))
    if shared >= _SHARED_WEIGHT * total:
        return True
    if shared < _LEAST_SHARED_WEIGHT * total:
        return False
    weight |= its_weight
    for text, other in (one, two), (two, one):
        met = np.isin(phrases[text], phrases[other]) & (phrases[text] > 0)
        first, last = np.flatnonzero(met)[[0, -1]]
        body = words[text][min(first, _GREETING) : max(last + 3, len(met) - _SIGNATURE)]
        quoted = set(words[text][_words_of(met)].tolist())
        needed = max(_TELLING_WEIGHT, _SHARED_WEIGHT * math.fsum(map(weight.__getitem__, set(body.tolist()))))
        if len(quoted) < _TELLING_WORDS or math.fsum(map(weight.__getitem__, quoted)) < needed:
            return False
    return True


def _words_of(phrases: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The three places that each marked phrase covers."""
    return maximum_filter1d(phrases, 3, mode="constant", origin=1)


def without_copies(texts: Sequence[str], of: Sequence[str]) -> list[str]:
    """Those of `texts` that are no near-copy of one in `of`."""
    groups = copy_groups([*of, *texts])[len(of) :] if texts else ()
    return [text for text, group in zip(texts, groups, strict=True) if group >= len(of)]


def texts_having(counts: sparse.sparray | sparse.spmatrix, groups: Groups) -> NDArray[np.int64]:
    """For each column of a matrix with a row a text, how many texts have it. Near-copies count as one."""
    rows, shape = np.arange(len(groups)), (groups.max(initial=0) + 1, len(groups))
    members = sparse.csr_array((np.ones(len(rows), bool), (groups, rows)), shape=shape)
    having = sparse.csr_array(counts, copy=True) != 0  # It sorts the entries, which changes how sums round.
    return np.bincount((members @ having).indices, minlength=counts.shape[1])
