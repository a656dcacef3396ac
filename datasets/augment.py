"""R8A: a test set enlarged by the four operations of section 5.1 of the InducT-GCN paper.

Each copy of a text gets one operation, chosen at random, on one word: delete it, insert one of its Word2Vec
neighbours, replace it with a WordNet synonym, or swap it with the next.
"""

import hashlib
import json
import random
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordweft.datasets.catalogue import entry
from wordweft.datasets.corpora import Split
from wordweft.datasets.download import locate
from wordweft.errors import UserError
from wordweft.files import atomic_file, cache_folder

Related = Callable[[str], list[str]]

_RECIPE = 1  # Raise it when a change alters the texts, together with the recipe of the cells that use them.
_SEED = 0
_NEIGHBOURS = 10
# Vector files list the commonest words first. The rest of Google News is mostly phrases and misspellings.
_CANDIDATES = 100_000
_QUERIES_AT_ONCE = 256


def enlarged(split: Split, times: int, words: list[str], matrix: NDArray[np.float32], synonyms: str) -> Split:
    """The split followed by `times - 1` augmented copies, so that each size is a prefix of the next.

    `matrix` has a vector for each of `words`. `synonyms` is a catalogue name: `wordnet`, or
    `sample-synonyms`. Copies are kept in the cache.
    """
    if times < 1:
        raise UserError(f"A test set cannot be enlarged {times} times. Use 1 or more.")
    thesaurus = entry(synonyms, "synonyms")
    identity = [_RECIPE, _SEED, split.texts, thesaurus.checksums, len(words), list(_candidates(words))]
    key = hashlib.sha256(json.dumps(identity).encode() + matrix[:_CANDIDATES].tobytes())
    path = cache_folder() / "augmented" / f"v2-{key.hexdigest()[:32]}.json"

    copies = _cached(path)
    if len(copies) < times - 1:
        seeds = [f"{_SEED}/{copy}" for copy in range(len(copies), times - 1)]
        with _thesaurus(synonyms) as related:
            copies += _augment(split.texts, seeds, words, matrix, related)
        with suppress(OSError), atomic_file(path) as partial:  # A read-only cache only costs time.
            partial.write_text(json.dumps({"sha256": _checksum(copies), "copies": copies}), "ascii")
    return Split(
        [text for copy in (split.texts, *copies[: times - 1]) for text in copy], split.labels * times
    )


def _checksum(copies: list[list[str]]) -> str:
    return hashlib.sha256(json.dumps(copies).encode()).hexdigest()


def _cached(path: Path) -> list[list[str]]:
    """The copies made so far, or none if their file is damaged."""
    try:
        stored = json.loads(path.read_bytes())
        return stored["copies"] if stored["sha256"] == _checksum(stored["copies"]) else []
    except (OSError, ValueError, KeyError, TypeError):
        return []


def _augment(
    texts: list[str], seeds: list[str], vocabulary: list[str], matrix: NDArray[np.float32], synonyms: Related
) -> list[list[str]]:
    """One augmented copy of the texts for each seed."""
    rows = {word: row for row, word in enumerate(vocabulary)}
    copies = [[text.split() for text in texts] for _ in seeds]
    insertions = []
    for seed, copy in zip(seeds, copies, strict=True):
        for row, words in enumerate(copy):
            generator = random.Random(f"{seed}/{row}")
            if (place := _edit(words, generator, rows.__contains__, synonyms)) is not None:
                insertions.append((words, place, generator))
    # Insertions wait until here, because one search for all of them is far faster than one each.
    asked = {words[place] for words, place, _ in insertions}
    neighbours = _neighbours(asked, matrix, rows, _candidates(vocabulary))
    for words, place, generator in insertions:
        if near := neighbours[words[place]]:
            words.insert(place + 1, generator.choice(near))
    return [[" ".join(words) for words in copy] for copy in copies]


def _edit(
    words: list[str], generator: random.Random, has_vector: Callable[[str], bool], synonyms: Related
) -> int | None:
    """Apply the first operation, in a random order, that suits some word of the text.

    An insertion is left to the caller, which gets the place of the word that needs a neighbour.
    """
    suits: dict[str, Callable[[int], bool]] = {
        "delete": lambda place: len(words) > 1,
        "insert": lambda place: has_vector(words[place]),
        "substitute": lambda place: bool(synonyms(words[place])),
        "swap": lambda place: place + 1 < len(words) and words[place] != words[place + 1],
    }
    places = generator.sample(range(len(words)), len(words))
    for operation in generator.sample(list(suits), len(suits)):
        place = next(filter(suits[operation], places), None)
        if place is None:
            continue
        if operation == "insert":
            return place
        if operation == "delete":
            del words[place]
        elif operation == "substitute":
            words[place] = generator.choice(synonyms(words[place]))
        else:
            words[place], words[place + 1] = words[place + 1], words[place]
        break
    return None


def _candidates(words: list[str]) -> dict[str, int]:
    """The words that may be inserted, with their rows: plain lower-case ones, like the corpus's own."""
    common = enumerate(words[:_CANDIDATES])
    return {word: row for row, word in common if word.isalpha() and word.islower()}


def _neighbours(
    words: Iterable[str], matrix: NDArray[np.float32], rows: dict[str, int], candidates: dict[str, int]
) -> dict[str, list[str]]:
    """What gensim's `most_similar` would give for each word among the candidates, many words at a time."""
    queries, names = sorted(words), list(candidates)
    # In float64, the ranking does not depend on which other words share the batch.
    units = matrix[list(candidates.values())].astype(np.float64)
    units /= np.maximum(np.linalg.norm(units, axis=1, keepdims=True), 1e-12)
    found = {}
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        batch = queries[start : start + _QUERIES_AT_ONCE]
        vectors = matrix[[rows[word] for word in batch]].astype(np.float64)
        for word, similarities in zip(batch, vectors @ units.T, strict=True):
            nearest = _smallest(-similarities.round(9), _NEIGHBOURS + 1)
            found[word] = sorted([names[index] for index in nearest if names[index] != word][:_NEIGHBOURS])
    return found


def _smallest(values: NDArray[np.float64], count: int) -> NDArray[np.intp]:
    """The places of the `count` smallest values, smallest first."""
    places = np.argpartition(values, count)[:count] if count < len(values) else np.arange(len(values))
    return places[np.argsort(values[places])]


@contextmanager
def _thesaurus(name: str) -> Iterator[Related]:
    (path,) = locate(name)
    if name != "wordnet":
        groups = [line.split() for line in path.read_text("utf-8").splitlines()]
        table = {word: [other for other in group if other != word] for group in groups for word in group}
        yield lambda word: table.get(word, [])
        return
    import nltk

    # NLTK reads only from the folders on its data path. The host program gets its own path back.
    archive = path.resolve()
    nltk.data.path.append(str(archive.parent))
    try:
        yield _wordnet(archive)
    finally:
        nltk.data.path.pop()


def _wordnet(archive: Path) -> Related:
    from nltk.corpus.reader.wordnet import WordNetCorpusReader
    from nltk.data import ZipFilePathPointer

    class EnglishWordNet(WordNetCorpusReader):
        def map_wn(self, version: Any = None) -> None:
            """Only other languages need this mapping, and NLTK would look for a second WordNet to make it."""

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The multilingual functions")
        reader = EnglishWordNet(ZipFilePathPointer(str(archive), "wordnet/"), None)

    @cache
    def synonyms(word: str) -> list[str]:
        names = {name.lower() for synset in reader.synsets(word) for name in synset.lemma_names()}
        return sorted(name for name in names - {word.lower()} if name.isalpha())

    return synonyms
