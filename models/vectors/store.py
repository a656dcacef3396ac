"""Pretrained word vectors, by name or from a user's file.

A file is converted once into arrays in the cache. Those are memory-mapped, and so is the index of the
words, so all workers share one copy and opening even the three million Google News vectors reads nothing.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from wordweft.datasets import catalogue
from wordweft.datasets.download import Unavailable, is_local, locate
from wordweft.datasets.integrity import fingerprint, verified
from wordweft.datasets.subsets import Subset
from wordweft.errors import UserError, warn
from wordweft.files import atomic_folder, cache_folder, sha256
from wordweft.models.vectors.files import read_vectors
from wordweft.progress import progress

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

_CACHE_VERSION = 2
_PARTS = ("vectors.npy", "hashes.npy", "rows.npy", "words.json", "about.json")
_COMMON_WORDS = 100_000


def _utf8(word: str) -> bytes:
    return word.encode("utf-8", "surrogatepass")


def unknown_vector(word: str, width: int, scale: float) -> NDArray[np.float32]:
    """The fixed pseudo-random vector of a word that has none: uniform, with standard deviation `scale`.

    Saved models depend on these values. They come straight from a hash, because NumPy does not promise
    that its generators give the same numbers in every release.
    """
    draws = np.frombuffer(hashlib.shake_128(_utf8(word)).digest(2 * width), "<u2")
    return (((draws + 0.5) / 2**16 - 0.5) * (12**0.5 * scale)).astype(np.float32)


def _hashes(words: Iterable[str]) -> NDArray[np.uint64]:
    # With 64 bits and three million words, one lookup in 10^12 finds the wrong word.
    return np.frombuffer(
        b"".join(hashlib.blake2s(_utf8(word), digest_size=8).digest() for word in words), "<u8"
    )


class WordVectors:
    """A read-only table of word vectors. Get one from `load_vectors`."""

    def __init__(self, name: str, folder: Path, source: str | Path) -> None:
        self.name = name
        """The catalogue's name for it, or the name of the user's file."""
        self._folder, self._source = folder, source
        self.matrix: NDArray[np.float32] = self._mapped("vectors")
        """One row for each of `words`."""
        self.width: int = self.matrix.shape[1]
        self.scale: float = json.loads((folder / "about.json").read_bytes())["scale"]
        """The root mean square of the common words' components, for `unknown_vector`."""
        self._hashes, self._hash_rows = self._mapped("hashes"), self._mapped("rows")

    def _mapped(self, name: str) -> NDArray[Any]:
        return np.asarray(np.load(self._folder / f"{name}.npy", mmap_mode="r", allow_pickle=False))

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self.name, self._folder, self._source)  # Another process maps the files again.

    def __repr__(self) -> str:
        return f"<WordVectors {self.name!r}: {len(self):,} words, {self.width} wide>"

    def __len__(self) -> int:
        return len(self.matrix)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and bool(self.rows([word])[0] >= 0)

    @cached_property
    def words(self) -> list[str]:
        """All the words, in the file's order. Unlike the arrays, each process holds its own copy."""
        return json.loads((self._folder / "words.json").read_bytes())

    @cached_property
    def keyed(self) -> "KeyedVectors":
        """gensim's view of the same memory-mapped matrix."""
        from gensim.models import KeyedVectors

        keyed = KeyedVectors(self.width)
        keyed.vectors, keyed.index_to_key = self.matrix, self.words
        keyed.key_to_index = {word: row for row, word in enumerate(self.words)}
        return keyed

    def rows(self, words: Iterable[str]) -> NDArray[np.int64]:
        """Each word's row of `matrix`, or -1. A word is tried as given, then in other cases.

        Texts are cleaned to lower case, and Google News has "London" and "NASA" only with capitals.
        """
        wanted = list(words)
        rows = np.full(len(wanted), -1, np.int64)
        for spell in (str, str.lower, str.capitalize, str.upper):
            missing = np.flatnonzero(rows < 0)
            if not len(missing):
                break
            hashes = _hashes(spell(wanted[index]) for index in missing)
            places = np.minimum(np.searchsorted(self._hashes, hashes), len(self) - 1)
            rows[missing] = np.where(self._hashes[places] == hashes, self._hash_rows[places], -1)
        return rows

    def lookup(self, words: Iterable[str]) -> NDArray[np.float32]:
        """One vector a word. An unknown word gets its `unknown_vector`."""
        wanted = list(words)
        rows = self.rows(wanted)
        found = self.matrix[rows]
        for index in np.flatnonzero(rows < 0):
            found[index] = unknown_vector(wanted[index], self.width, self.scale)
        return found

    def coverage(self, words: Iterable[str]) -> float:
        """The share of `words` that have a vector. A repeated word counts each time."""
        known = self.rows(words) >= 0
        return float(known.mean()) if len(known) else 0.0


def load_vectors(name_or_path: str | os.PathLike[str]) -> WordVectors:
    """Vectors by their name in the catalogue, or from a file in word2vec's or GloVe's format."""
    names = [each.name for each in catalogue.CATALOGUE.values() if each.kind == "vectors"]
    if isinstance(name_or_path, str) and name_or_path in names:
        return _named(name_or_path)
    if not isinstance(name_or_path, str | os.PathLike) or not Path(name_or_path).expanduser().is_file():
        raise UserError(
            f"There is no vector file at {str(name_or_path)!r}. "
            f"Give a file's path or one of: {', '.join(names)}."
        )
    path = Path(name_or_path).expanduser()
    return _converted(path.name, path.absolute(), path, fingerprint(path))


def default_vectors(name: str) -> str:
    """For a user who named none: `name`, or if that cannot be had, a stand-in that is on this machine."""
    try:
        locate(name)
    except Unavailable:
        if not (substitute := _local_stand_in(name)):
            raise
        warn(
            f"The default vectors, {name!r}, could not be downloaded, so their stand-in {substitute!r} is "
            f"used. `wordweft fetch {name}` gets the original."
        )
        return substitute
    return name


def _local_stand_in(name: str) -> str | None:
    """The last has the most words."""
    return next((each.name for each in catalogue.stand_ins(name)[::-1] if is_local(each.name)), None)


def _named(name: str) -> WordVectors:
    try:
        (path,) = locate(name)
    except Unavailable as error:
        if substitute := _local_stand_in(name):
            raise Unavailable(f"{error}\nOr name the stand-in that is here: {substitute}.") from error
        raise
    resource = catalogue.entry(name)
    key = resource.checksums[0].partition(":")[2][:32]
    return _converted(name, name, path, key, resource.files[0].member, resource.subset)


def _converted(
    name: str,
    source: str | Path,
    path: Path,
    key: str,
    member: str | None = None,
    subset: Subset | None = None,
) -> WordVectors:
    """The conversion of the file at `path`, which `load_vectors` knows as `source`."""
    folder = cache_folder() / "vectors" / f"v{_CACHE_VERSION}-{key}"
    if _is_whole(folder):
        return WordVectors(name, folder, source)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            if not _is_whole(folder):  # Another process may have done it while this one waited.
                with progress(f"Converting {path.name}, once"), atomic_folder(folder) as partial:
                    table = read_vectors(path, member)
                    _write(partial, *(subset.cut(*table) if subset else table))
    except OSError as error:
        raise UserError(
            f"Cannot write the converted vectors to {folder.parent}: {error.strerror or error}. "
            "Set WORDWEFT_CACHE to a writable folder with room."
        ) from error
    return WordVectors(name, folder, source)


def _reopened(name: str, folder: Path, source: str | Path) -> WordVectors:
    return WordVectors(name, folder, source) if _is_whole(folder) else load_vectors(source)


def _is_whole(folder: Path) -> bool:
    """Whether the conversion is there, and each of its files is as it was written."""
    try:
        checksums = (folder / "checksums.txt").read_text("ascii").split()
        return all(
            verified(folder / part, [f"sha256:{checksum}"])
            for part, checksum in zip(_PARTS, checksums, strict=True)
        )
    except (OSError, ValueError):
        return False


def _write(folder: Path, words: list[str], matrix: NDArray[np.float32]) -> None:
    hashes, rows = np.unique(_hashes(words), return_index=True)
    if len(rows) < len(words):  # As in gensim, the first of a repeated word wins.
        kept = np.sort(rows)
        words, matrix, rows = [words[row] for row in kept], matrix[kept], np.searchsorted(kept, rows)
    for name, array in (("vectors", matrix), ("hashes", hashes), ("rows", rows)):
        np.save(folder / f"{name}.npy", array, allow_pickle=False)
    (folder / "words.json").write_text(json.dumps(words), "ascii")
    scale = np.sqrt(np.square(matrix[:_COMMON_WORDS], dtype=np.float64).mean())
    # Rounded, so that the order of summation on another machine cannot change the unknown words' vectors.
    (folder / "about.json").write_text(json.dumps({"scale": float(f"{scale:.4g}")}), "ascii")
    (folder / "checksums.txt").write_text("".join(f"{sha256(folder / part)}\n" for part in _PARTS), "ascii")
