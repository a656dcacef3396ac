"""What a sentence classifier made of a text: each word's effect, the graph, and any attention."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from wordweft.models.drawing.sentence import Sentence
from wordweft.models.parsing.parser import Words
from wordweft.models.scores.calibration import Matrix

if TYPE_CHECKING:
    from wordweft.models.thesis.classifier import SentenceClassifier

_VARIANTS_AT_ONCE = 500
_WORDS_READ = 50_000  # For one text, over all its variants.

Logits = Callable[[list[Words]], Matrix]


def _log_odds(scores: Matrix) -> NDArray[np.float64]:
    """Of the first row's best class, in each row."""
    best = scores[0].argmax()
    return scores[:, best] - np.logaddexp.reduce(np.delete(scores, best, axis=1), axis=1)


def worth_deleting(words: Words, logits: Logits, top: int = 5) -> list[str]:
    """Its distinct words or, where reading the text once for each would take long, about 4 * `top` of them.

    Those are found by deleting whole groups of words, and halving the groups that have most effect.
    """
    distinct, kept = list(dict.fromkeys(words)), 2 * max(top, 5)
    if len(distinct) <= 8 * kept or len(distinct) * len(words) <= _WORDS_READ:
        return distinct
    groups = [group.tolist() for group in np.array_split(distinct, 2 * kept)]
    while max(map(len, groups)) > 1:
        variants = [[word for word in words if word not in group] for group in groups]
        log_odds = _log_odds(logits([words, *variants]))
        strongest = np.argsort(-abs(log_odds[1:] - log_odds[0]), kind="stable")[:kept]
        groups = [half for index in strongest for half in (groups[index][::2], groups[index][1::2]) if half]
    return [word for (word,) in groups]


def deletion_effects(texts: Mapping[Words, list[str]], logits: Logits) -> Iterator[dict[str, float]]:
    """For each text, how far its best class's log-odds fall when each of the words beside it is deleted.

    The text is read anew each time, since a word also shapes the parse and the others' contextual vectors.
    """
    variants = (
        [word for word in words if word != deleted]
        for words, tried in texts.items()
        for deleted in (None, *tried)
    )
    chunks = iter(lambda: list[Words](islice(variants, _VARIANTS_AT_ONCE)), [])
    rows = (row for chunk in chunks for row in logits(chunk))
    for tried in texts.values():
        log_odds = _log_odds(np.array(list(islice(rows, 1 + len(tried)))))
        yield dict(zip(tried, (log_odds[0] - log_odds[1:]).tolist(), strict=True))


def as_seen(model: "SentenceClassifier", words: list[str]) -> Sentence:
    def weigh(tried: list[str]) -> dict[str, float]:
        return next(deletion_effects({tuple(words): tried}, model._logits_of))

    edges, parser = model.reader_.edges, model.reader_.parser()
    effects = weigh(worth_deleting(words, model._logits_of))
    adjacent = list(pairwise(range(len(words)))) if edges in ("both", "adjacent", "typed") else []
    parse = enumerate(next(parser.arcs([words])) if parser else ())
    arcs = {(head, word): label if edges == "typed" else "" for word, (head, label) in parse if head != word}
    return Sentence(words, effects, weigh, adjacent, arcs, _attention(model, words))


def _attention(model: "SentenceClassifier", words: list[str]) -> NDArray[Any] | None:
    """A `GATConv`'s, as the mean of its heads."""
    from keras import ops

    from wordweft.models.convolutions import copied
    from wordweft.models.layers import GATConv
    from wordweft.models.thesis.convolutions import convolution_of

    layer = convolution_of(model.model_)
    if type(layer) is not GATConv:
        return None
    batch, twin = model._encode([words]).batch(np.arange(1)), copied(layer, return_attn_coef=True)
    inputs = [ops.convert_to_tensor(batch[name]) for name in ("vectors", "adjacency")]
    twin(inputs)
    twin.set_weights(layer.get_weights())
    return np.asarray(ops.convert_to_numpy(twin(inputs)[1])[0].mean(axis=1))
