"""A pretrained sentence encoder in ONNX form: a vector for each text, or for each of its words."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from functools import cache, cached_property
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from wordweft.errors import UserError
from wordweft.machine import cores
from wordweft.models.encoder.onnx_check import check_self_contained
from wordweft.packages import MissingPackage
from wordweft.progress import progress

Floats = NDArray[np.float32]

POOLINGS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "cls": lambda tokens, _: tokens[:, 0],
    "lasttoken": lambda tokens, _: tokens[:, -1],
    "max": lambda tokens, _: tokens.max(axis=1),
    "mean": lambda tokens, _: tokens.mean(axis=1),
    "mean_sqrt_len_tokens": lambda tokens, places: tokens.sum(axis=1) / len(places) ** 0.5,
    "weightedmean": lambda tokens, places: np.average(tokens, 1, places),
}
"""By sentence-transformers' names. Each takes the tokens' vectors, and their places counted from 1."""

_TOKENS_AT_ONCE = 512
_TEXTS_AT_ONCE = 1000
_CHARACTERS_A_TOKEN = 200
_TOKEN_OUTPUTS = ("last_hidden_state", "token_embeddings")
_MODEL, _TOKENIZER, _SETTINGS = "encoder.onnx", "encoder-tokenizer.json", "encoder.json"


def check_extra() -> None:
    if missing := [name for name in ("onnxruntime", "tokenizers", "huggingface_hub") if not find_spec(name)]:
        raise MissingPackage(missing[0])


@dataclass(eq=False, repr=False)
class SentenceEncoder:
    """It holds its files' contents, so a pickle or a saved folder needs nothing else.

    A batch has texts of one length and runs on one thread. Nothing is padded, a text's vector does not depend
    on its batch or on the number of cores, and no thread outlives a call, to be lost in a fork.
    """

    model: bytes
    tokenizer: str
    pooling: str | None
    """One of `POOLINGS`, or several joined by "+". A model with an output for the whole text needs none."""
    max_tokens: int
    lower_case: bool = False
    prompt: str = ""
    pool_prompt: bool = True
    cut_from: Literal["left", "right"] = "right"
    dimensions: int | None = None

    def __post_init__(self) -> None:
        """Raises ValueError if these are no working encoder."""
        check_extra()
        check_self_contained(self.model)
        if not isinstance(self.max_tokens, int) or self.max_tokens < 3:
            raise _unstated(
                "length limit", self.max_tokens, "max_tokens=256", "the most tokens that it reads"
            )
        try:
            self._tokenizer, self._session = self._compile(), _start(self.model)
            outputs = [output.name for output in self._session.get_outputs()]
            self._token_output = next(name for name in (*_TOKEN_OUTPUTS, *outputs) if name in outputs)
            self._output = "sentence_embedding" if "sentence_embedding" in outputs else self._token_output
            self.pools_itself = self._run([self._tokens("a")], self._output).ndim == 2
        except Exception as error:  # onnxruntime's errors have no other common class.
            raise ValueError(str(error).strip().partition("\n")[0]) from error
        if not self.pools_itself and not POOLINGS.keys() >= set(str(self.pooling).split("+")):
            raise _unstated("pooling", self.pooling, "pooling=mean", f"one of {', '.join(POOLINGS)}")
        if len(self._tokenizer.encode(self.prompt).ids) >= self.max_tokens:
            raise ValueError("its prompt leaves no room for a text. Raise encoder_max_tokens")
        if self.pools_itself and self.prompt and not self.pool_prompt:
            raise ValueError("its ONNX file pools its prompt, and should not. Export it without the pooling")
        self._before, self._after = self._frame()
        self.width = self._pooled([self._tokens("a")]).shape[1]

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def embed(self, texts: list[str]) -> Floats:
        """One unit vector a text. A repeated text is embedded once."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        distinct, vectors = list(rows), np.empty((len(rows), self.width), np.float32)
        with progress("Embedding", len(rows)) as advance:
            for start in range(0, len(rows), _TEXTS_AT_ONCE):
                tokens = list(map(self._tokens, distinct[start : start + _TEXTS_AT_ONCE]))
                for row, vector in _in_batches(self._pooled, tokens):
                    vectors[start + row] = vector
                    advance(1)
        return vectors[[rows[text] for text in texts]]

    def embed_words(self, texts: Sequence[Sequence[str]]) -> list[Floats]:
        """For each list of words, one row a word: the mean of its pieces' vectors, or zeros if it has none.

        A text past the length limit is read in windows of even length, so every word gets its vector.
        """
        before, after = self._before + self._pieces(self.prompt.rstrip()), self._after
        start, room, split = len(before), self.max_tokens - len(before) - len(after), cache(self._pieces)
        windows, shares, vectors = [], [], []
        for words in texts:
            pieces = [split(f" {word}" if place or self.prompt else word) for place, word in enumerate(words)]
            sizes = np.fromiter(map(len, pieces), np.intp, len(pieces))
            ids, owners = list(chain.from_iterable(pieces)), np.repeat(np.arange(len(sizes)), sizes)
            vectors.append(np.zeros((len(words), self.word_width), np.float32))
            for part in np.array_split(np.arange(len(ids)), -(-len(ids) // room)) if ids else ():
                windows.append([*before, *ids[part[0] : part[-1] + 1], *after])
                shares.append((vectors[-1], owners[part], sizes[owners[part], None].astype(np.float32)))
        with progress("Embedding", len(windows)) as advance:
            for row, tokens in _in_batches(self._token_vectors, windows):
                sums, owners, counts = shares[row]
                np.add.at(sums, owners, tokens[start : start + len(owners)] / counts)
                advance(1)
        return vectors

    @cached_property
    def word_width(self) -> int:
        """The length of a vector of `embed_words`."""
        return int(self._token_vectors([self._tokens("a")]).shape[2])

    def knows(self, word: str) -> bool:
        """Whether the word is one whole token. Any string can be spelled in pieces, and so can a letter."""
        tokens = self._tokenizer.encode(f" {word}", add_special_tokens=False).ids
        # A space can be a token of its own, and the unknown token decodes to nothing.
        pieces = [piece for token in tokens if (piece := self._tokenizer.decode([token]).strip())]
        return len(pieces) == 1 and len(pieces[0]) > 1 and pieces[0].isalnum()

    def reads(self, word: str) -> bool:
        """Whether the word is whole, or in pieces of over two letters on average. Gibberish seldom is."""
        tokens = self._pieces(f" {word}")
        letters = min(len(word), len(self._tokenizer.decode(tokens)))  # The unknown token has none.
        return self.knows(word) or letters > 2 * len(tokens)

    def _compile(self) -> Any:
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_str(self.tokenizer)
        tokenizer.padding, tokenizer.truncation = None, Truncation(self.max_tokens, direction=self.cut_from)
        return tokenizer.compile()

    def _frame(self) -> tuple[list[int], list[int]]:
        """The special tokens before a text and after it."""
        framed, bare = self._tokenizer.encode("a", truncation=None).ids, self._pieces("a")
        start = framed.index(bare[0])
        return framed[:start], framed[start + len(bare) :]

    def _clean(self, text: str) -> str:
        text = text.encode(errors="replace").decode()
        return text.lower() if self.lower_case else text

    def _tokens(self, text: str) -> list[int]:
        text, most = self.prompt + text.strip(), _CHARACTERS_A_TOKEN * self.max_tokens
        return self._tokenizer.encode(
            self._clean(text[-most:] if self.cut_from == "left" else text[:most])
        ).ids

    def _pieces(self, word: str) -> list[int]:
        return self._tokenizer.encode(self._clean(word), add_special_tokens=False, truncation=None).ids

    def _pooled(self, tokens: list[list[int]]) -> Floats:
        vectors = self._run(tokens, self._output)
        if not self.pools_itself:
            places = np.arange(1, vectors.shape[1] + 1, dtype=np.float32)
            if self.prompt and not self.pool_prompt:
                first = min(len(self._before + self._pieces(self.prompt)), len(places) - 1)
                vectors, places = vectors[:, first:], places[first:]
            vectors = np.hstack([POOLINGS[name](vectors, places) for name in str(self.pooling).split("+")])
        vectors = vectors[:, : self.dimensions]
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-12))

    def _token_vectors(self, tokens: list[list[int]]) -> Floats:
        if (output := self._run(tokens, self._token_output)).ndim != 3:
            raise UserError(
                "The encoder gives no vector for each token. Export it with its last_hidden_state."
            )
        return output

    def _run(self, tokens: list[list[int]], name: str) -> Floats:
        ids = np.array(tokens, np.int64)
        if not ids.size:  # Some tokenizers add nothing to an empty text.
            ids = np.zeros((len(ids), 1), np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.zeros_like(ids) + np.arange(ids.shape[1]),
        }
        wanted = {
            each.name: inputs[each.name].astype(np.int32 if "int32" in each.type else np.int64)
            for each in self._session.get_inputs()
            if each.name in inputs
        }
        output: Floats = self._session.run([name], wanted)[0].astype(np.float32)
        if name == "logits" or output.shape[:-1] not in (ids.shape, ids.shape[:1]):
            raise ValueError(f"its output, {name!r}, is no vector for a text or for each token")
        if not np.isfinite(output).all():
            raise UserError("The encoder gave a vector that is not finite. Use its 32-bit ONNX file.")
        return output

    def write(self, folder: Path) -> None:
        settings = {field.name: getattr(self, field.name) for field in fields(self)[2:]}
        (folder / _MODEL).write_bytes(self.model)
        (folder / _TOKENIZER).write_text(self.tokenizer, "utf-8")
        (folder / _SETTINGS).write_text(json.dumps(settings), "utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        settings = json.loads((folder / _SETTINGS).read_bytes())
        return cls((folder / _MODEL).read_bytes(), (folder / _TOKENIZER).read_text("utf-8"), **settings)


def _unstated(what: str, value: object, example: str, choices: str) -> ValueError:
    cause = f"its files do not state its {what}" if value is None else f"its {what} is {value!r}"
    return ValueError(
        f"{cause}. Look it up on the model's page, and give {choices}, "
        f"as in --set encoder_{example} (encoder_{example.partition('=')[0]} in Python)"
    )


def _start(model: bytes) -> Any:
    # Otherwise onnxruntime starts a thread that reports its use to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # Its errors are raised as well.
    # Neither another format, which has not been checked, nor options that the model carries.
    options.add_session_config_entry("session.load_model_format", "ONNX")
    return onnxruntime.InferenceSession(
        model, options, ["CPUExecutionProvider"], read_config_from_model=False, enable_fallback=False
    )


def _threads() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores(), int(limit) or 1) if limit.isdecimal() else cores()


def _in_batches(
    run: Callable[[list[list[int]]], Floats], tokens: list[list[int]]
) -> Iterator[tuple[int, Floats]]:
    """Each row's number and result. A batch has rows of equal length, as many as stay in a core's cache."""
    alike = defaultdict(list)
    for row, ids in enumerate(tokens):
        alike[len(ids)].append(row)
    batches = [
        rows[start : start + size]
        for length, rows in sorted(alike.items())
        for size in [max(1, _TOKENS_AT_ONCE // max(length, 1))]
        for start in range(0, len(rows), size)
    ]
    with ThreadPoolExecutor(_threads()) as threads:
        results = threads.map(run, [[tokens[row] for row in batch] for batch in batches])
        for batch, result in zip(batches, results, strict=True):
            yield from zip(batch, result, strict=True)
