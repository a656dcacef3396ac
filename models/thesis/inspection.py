"""What a sentence classifier made of a text: each word's effect, the graph, and any attention."""

from collections.abc import Callable, Sequence
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from wordweft.models.drawing.sentence import Sentence
from wordweft.models.parsing.parser import Words
from wordweft.models.scores.calibration import Matrix

if TYPE_CHECKING:
    from wordweft.models.thesis.classifier import SentenceClassifier

_VARIANTS_AT_ONCE = 2_000


def deletion_effects(
    texts: Sequence[Words], logits: Callable[[list[Words]], Matrix]
) -> list[dict[str, float]]:
    """For each text, how far its best class's log-odds fall when each distinct word is deleted from it.

    The text is read anew each time, since a word also shapes the parse and the others' contextual vectors.
    """
    distinct = [list(dict.fromkeys(words)) for words in texts]
    variants = (
        [word for word in words if word != deleted]
        for words, its_words in zip(texts, distinct, strict=True)
        for deleted in (None, *its_words)
    )
    chunks = iter(lambda: list[Words](islice(variants, _VARIANTS_AT_ONCE)), [])
    rows, effects = (row for chunk in chunks for row in logits(chunk)), []
    for words in distinct:
        scores = np.array(list(islice(rows, 1 + len(words))))
        best = scores[0].argmax()
        log_odds = scores[:, best] - np.logaddexp.reduce(np.delete(scores, best, axis=1), axis=1)
        effects.append(dict(zip(words, (log_odds[0] - log_odds[1:]).tolist(), strict=True)))
    return effects


def as_seen(model: "SentenceClassifier", words: list[str]) -> Sentence:
    edges, parser, (effects,) = model.reader_.edges, model.reader_.parser(), model._effects([words])
    adjacent = list(pairwise(range(len(words)))) if edges in ("both", "adjacent", "typed") else []
    parse = enumerate(next(parser.arcs([words])) if parser else ())
    arcs = {(head, word): label if edges == "typed" else "" for word, (head, label) in parse if head != word}
    return Sentence(words, [effects[word] for word in words], adjacent, arcs, _attention(model, words))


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
