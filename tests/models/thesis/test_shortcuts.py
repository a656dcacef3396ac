"""Each quicker or smaller way to a result, against the plain one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from keras import ops

from wordweft import SentenceClassifier
from wordweft.datasets.corpora import load_corpus
from wordweft.models.thesis import batches
from wordweft.models.thesis.classifier import STRUCTURES
from wordweft.models.thesis.classifier_model import sentence_classifier
from wordweft.models.thesis.direct import chained
from wordweft.models.thesis.graph import filtered, filtered_batch, join, sentence_graphs


@settings(derandomize=True, deadline=None)
@given(lengths=st.lists(st.integers(1, 12), min_size=1, max_size=5), seed=st.integers(0, 100))
def test_a_batchs_graphs_are_spektrals_filter_to_the_last_bit(lengths, seed):
    rng, counts = np.random.default_rng(seed), np.array(lengths)
    mask = np.arange(12) < counts[:, None]
    heads = rng.integers(64, size=mask.shape, dtype=np.uint8)  # Padding may hold anything.
    for text, count in enumerate(lengths):
        order = rng.permutation(count)
        heads[text, order] = order[rng.integers(np.maximum(np.arange(count), 1))]  # A tree.
    whole = filtered(join(counts, "both", heads[mask])).toarray()
    for graph, count, end in zip(filtered_batch(heads, mask), lengths, np.cumsum(counts), strict=True):
        assert np.array_equal(graph, np.pad(whole[end - count : end, end - count : end], (0, 12 - count)))


@pytest.mark.parametrize("structure", STRUCTURES)
def test_the_chained_layers_are_the_model(structure):
    texts, rng = [["a", "b", "c", "a"], [], ["b", "c"]], np.random.default_rng(0)
    graph = sentence_graphs(texts, "adjacent", None) if "arma" in structure else None
    encoded = batches.encode(texts, lambda words: rng.standard_normal((len(words), 3), np.float32), graph)
    model, rows = sentence_classifier(structure, 3, 2, 4), np.arange(3)
    batch = encoded.with_tables(rows)
    found = chained(model.layers)(batch | {"mask": ops.convert_to_tensor(batch["mask"])}, False)
    np.testing.assert_allclose(found, model(encoded.batch(rows)), atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*more than 5 words")
def test_attention_reads_long_texts_a_few_at_a_time_and_takes_the_same_steps(monkeypatch):
    rows, pairs, with_tables = load_corpus("sample").train.take(range(16)), [], batches.Encoded.with_tables

    def fit():
        model = SentenceClassifier("arma", convolution="gat", vectors="sample-vectors", edges="adjacent")
        model.set_params(epochs=2, width=8, max_words=5, calibrate=False, random_state=0)
        return model.fit(rows.texts, rows.labels).history_["loss"], model.predict_proba(rows.texts)

    def noted(texts, chosen):
        pairs.append(len(chosen) * texts.lengths[chosen].max() ** 2)
        return with_tables(texts, chosen)

    whole = fit()
    monkeypatch.setattr(batches, "MAX_PAIR_FLOATS", 8 * 3 * 5**2)
    monkeypatch.setattr(batches.Encoded, "with_tables", noted)
    for found, expected in zip(fit(), whole, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)
    assert max(pairs) == 3 * 5**2


def test_a_layer_that_needs_only_the_adjacency_reads_every_batch_whole():
    assert batches.MAX_WORDS_A_BATCH * batches.MAX_WORDS <= batches.MAX_PAIR_FLOATS
