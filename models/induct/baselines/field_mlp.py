"""WideMLP (Galke and Scherp, 2022), the bag of words in the field's table."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import signal, sparse, special
from sklearn.base import BaseEstimator

from wordweft.models.base import Labels, Texts, check_texts, check_training_set
from wordweft.models.encoder.model import Floats, SentenceEncoder
from wordweft.progress import progress

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8
_WEIGHTS_AT_ONCE = 2**16


class RowAdam:
    """Adam on a table of which a step reads few rows, with a learning rate that falls to zero.

    A row with no gradient still moves by its fading momentum. Those moves are a geometric series, which is
    added when the row is next read. That differs from a dense Adam only in that epsilon fades with it.
    """

    def __init__(self, table: Floats, learning_rate: float, steps: int) -> None:
        self._table, self._mean, self._square = table, np.zeros_like(table), np.zeros_like(table)
        self._done, self._last = 0, np.zeros(len(table), int)
        step = np.arange(1, steps + 1)
        self._rates = (
            learning_rate * (1 - (step - 1) / steps) * np.sqrt(1 - _BETA_2**step) / (1 - _BETA_1**step)
        )
        self._fading = _BETA_1 / np.sqrt(_BETA_2)
        # After each number of steps, how far a row would go on moving if it never had a gradient again.
        self._tails = np.append(
            signal.lfilter([self._fading], [1, -self._fading], self._rates[::-1])[::-1], 0
        )

    def read(self, rows: NDArray[np.intp]) -> Floats:
        """These rows, brought up to date. `update` then takes their gradient."""
        missed = self._done - self._last[rows, None]
        tail = self._tails[self._last[rows, None]] - self._fading**missed * self._tails[self._done]
        values, moved = self._table[rows], tail.astype(np.float32)
        for part in self._parts(rows):
            values[part] -= _step(moved[part], self._mean[rows[part]], self._square[rows[part]])
        self._open = rows, values, missed
        return values

    def update(self, gradient: Floats) -> None:
        rows, values, missed = self._open
        # Subnormal numbers are slow, so what has all but faded is dropped.
        mean_left = np.where(missed < 200, _BETA_1 ** (missed + 1), 0).astype(np.float32)
        square_left = (_BETA_2 ** (missed + 1)).astype(np.float32)
        for part in self._parts(rows):
            some, slope = rows[part], gradient[part]
            self._mean[some] = mean = self._mean[some] * mean_left[part] + (1 - _BETA_1) * slope
            self._square[some] = square = (
                self._square[some] * square_left[part] + (1 - _BETA_2) * slope * slope
            )
            self._table[some] = values[part] - _step(float(self._rates[self._done]), mean, square)
        self._done += 1
        self._last[rows] = self._done

    def _parts(self, rows: NDArray[np.intp]) -> Iterator[slice]:
        """A few rows at a time, so that the arithmetic on them stays in the processor's cache."""
        size = max(1, _WEIGHTS_AT_ONCE // self._table.shape[1])
        return (slice(start, start + size) for start in range(0, len(rows), size))


def _step(rate: float | Floats, mean: Floats, square: Floats) -> Floats:
    """This uses up `mean` and `square`."""
    np.sqrt(square, out=square)
    square += _EPSILON
    mean *= rate
    mean /= square
    return mean


@dataclass(eq=False, repr=False, kw_only=True)
class WideMLP(BaseEstimator):
    """The mean of a text's word pieces' embeddings, a ReLU, dropout and a softmax, trained on every label.

    It is in NumPy, since a framework's Adam would pass over 31 million weights for each 16 texts.

    Args:
        encoder: Only its tokenizer is used. MiniLM has that of uncased BERT, as the release does.
    """

    encoder: SentenceEncoder | None = None
    hidden_units: int = 1024
    epochs: int = 100
    batch_size: int = 16
    learning_rate: float = 0.001
    random_state: int | None = None

    def fit(self, texts: Texts, labels: Labels) -> Self:
        rows, self.classes_, targets = check_training_set(texts, labels)
        rng, bags, width = np.random.default_rng(self.random_state), self._bags(rows), self.hidden_units
        starts, outputs = range(0, len(rows), self.batch_size), np.arange(width + 1)  # The last is the bias.
        tables = rng.normal(size=(bags.shape[1], width)), rng.uniform(-1, 1, (width + 1, len(self.classes_)))
        first, second = (
            RowAdam(table.astype(np.float32), self.learning_rate, self.epochs * len(starts))
            for table in (tables[0], tables[1] / np.sqrt(width))
        )
        self.history_: dict[str, list[float]] = {"loss": []}
        with progress("Training", self.epochs) as advance:
            for _ in range(self.epochs):
                order, loss = rng.permutation(len(rows)), 0.0
                for batch in (order[start : start + self.batch_size] for start in starts):
                    pieces = np.unique((bag := bags[batch]).indices)
                    shares, head = bag[:, pieces].toarray(), second.read(outputs)
                    hidden = shares @ first.read(pieces)
                    kept = np.float32(2) * ((hidden > 0) & (rng.random(hidden.shape) < 0.5))
                    hidden *= kept
                    scores = special.log_softmax(hidden @ head[:-1] + head[-1], axis=1)
                    wanted = np.eye(len(self.classes_), dtype=np.float32)[targets[batch]]
                    loss -= float((scores * wanted).sum())
                    errors = (np.exp(scores) - wanted) / len(batch)
                    first.update(shares.T @ (kept * (errors @ head[:-1].T)))
                    second.update(np.vstack([hidden.T @ errors, errors.sum(axis=0)]))
                self.history_["loss"].append(loss / len(rows))
                advance(1)
        self.embeddings_, self.head_ = first.read(np.arange(bags.shape[1])), second.read(outputs)
        return self

    def predict(self, texts: Texts) -> NDArray[Any]:
        hidden = np.maximum(self._bags(check_texts(texts)) @ self.embeddings_, 0)
        return self.classes_[(hidden @ self.head_[:-1] + self.head_[-1]).argmax(axis=1)]

    def _bags(self, texts: list[str]) -> sparse.csr_array:
        """Each piece's share of each text, which is read whole."""
        from tokenizers import Tokenizer

        assert self.encoder
        described = Tokenizer.from_str(self.encoder.tokenizer)
        described.padding = described.truncation = None
        tokenizer = described.compile()
        ids = [tokenizer.encode(text).ids for text in texts]
        lengths = np.array(list(map(len, ids)))
        places = np.repeat(np.arange(len(ids)), lengths), np.concatenate(ids)
        shape = len(ids), tokenizer.get_vocab_size()
        return sparse.csr_array((np.repeat(1 / lengths, lengths), places), shape, np.float32)
