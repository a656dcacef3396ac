"""A pretrained encoder's token vectors as the nodes of a sentence model, in place of static word vectors."""

import hashlib
import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wordweft.errors import UserError
from wordweft.models import backend
from wordweft.models.cache import cached_embeddings
from wordweft.models.encoder.model import SentenceEncoder
from wordweft.models.parsing.parser import Words
from wordweft.models.thesis.batches import Encoded, Rows, Vectors
from wordweft.models.thesis.graph import node_counts
from wordweft.models.thesis.vectors import INPUT_LENGTH, count_words

MAX_BYTES_IN_MEMORY = 1_000_000_000
"""More vectors than this are read from a temporary file."""

_WORDS_AT_ONCE = 50_000


class _Nodes(Encoded):
    """Each node has a row of its own in `static`. That is too much for a GPU, so a batch brings its rows."""

    def with_tables(self, rows: Rows) -> dict[str, Any]:
        batch = self.batch(rows)
        table = np.asarray(batch.pop("vectors")).reshape(-1, self.width)
        ids = np.arange(len(table), dtype=np.int32).reshape(batch["mask"].shape)
        return batch | {"ids": [ids], "tables": [backend.constant(table)]}


@dataclass
class EncoderVectors:
    encoder: SentenceEncoder
    cached: bool = False

    @property
    def width(self) -> int:
        return self.encoder.word_width

    def encode(self, texts: Sequence[Words], graph: sparse.csr_array | None) -> Encoded:
        lengths = node_counts(texts)
        starts, shape = np.cumsum(lengths) - lengths, (int(lengths.sum()) + 1, self.width)
        chunks = self._chunks(texts, starts)
        fits = 4 * shape[0] * shape[1] <= MAX_BYTES_IN_MEMORY
        table = _in_memory(chunks, shape) if fits else _on_disk(chunks, shape)
        return _Nodes(lengths, starts, np.arange(1, shape[0], dtype=np.int32), table, graph)

    def _chunks(self, texts: Sequence[Words], starts: NDArray[np.int64]) -> Iterator[Vectors]:
        yield np.zeros((1, self.width), np.float32)  # For padding.
        for rows in np.split(np.arange(len(texts)), np.flatnonzero(np.diff(starts // _WORDS_AT_ONCE)) + 1):
            chunk = [list(texts[row]) or [""] for row in rows]
            embed = partial(self._embed, chunk)
            yield cached_embeddings(self._key(chunk), embed) if self.cached else embed()

    def _embed(self, texts: list[list[str]]) -> Vectors:
        vectors = np.concatenate(self.encoder.embed_words(texts))
        return vectors * (INPUT_LENGTH / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))

    @cached_property
    def _checksum(self) -> str:
        return hashlib.sha256(self.encoder.model).hexdigest()

    def _key(self, texts: list[list[str]]) -> str:
        encoder = self.encoder
        settings = (
            encoder.tokenizer,
            encoder.max_tokens,
            encoder.lower_case,
            *filter(None, [encoder.prompt]),
            INPUT_LENGTH,
        )
        return hashlib.sha256(json.dumps([self._checksum, settings, texts]).encode()).hexdigest()[:32]

    def known_words(self, texts: Sequence[Words]) -> NDArray[np.int64]:
        """How many of each text's words the encoder makes something of."""
        return count_words(texts, cache(self.encoder.reads))

    def coverage(self, texts: Sequence[Words]) -> float:
        """The share of the words that are whole tokens."""
        return float(count_words(texts, cache(self.encoder.knows)).sum() / max(1, sum(map(len, texts))))

    def write(self, folder: Path) -> None:
        self.encoder.write(folder)


def _in_memory(chunks: Iterator[Vectors], shape: tuple[int, int]) -> Vectors:
    table, start = np.empty(shape, np.float32), 0
    for chunk in chunks:
        table[start : start + len(chunk)] = chunk
        start += len(chunk)
    return table


def _on_disk(chunks: Iterator[Vectors], shape: tuple[int, int]) -> Vectors:
    try:
        with tempfile.TemporaryFile() as file:
            file.writelines(chunk.tobytes() for chunk in chunks)
            file.flush()
            return np.memmap(file, np.float32, "r", shape=shape)
    except OSError as error:
        raise UserError(
            f"The encoder's vectors need {4e-9 * shape[0] * shape[1]:.1f} GB in {tempfile.gettempdir()}: "
            f"{error.strerror}. Set TMPDIR to a folder with that much room."
        ) from error
