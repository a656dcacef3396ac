import random
import shutil
from functools import cache
from itertools import islice
from pathlib import Path

import keras
import numpy as np
import pytest
from sentence_fixtures import VECTORS, real_parser

import wordweft
from wordweft import ContextualEmbedder, UserError, WordweftWarning
from wordweft.datasets.corpora import load_corpus
from wordweft.models import backend
from wordweft.models.thesis import embedder_training as language_training
from wordweft.models.thesis import prefixes
from wordweft.models.thesis.embedder import STRUCTURES
from wordweft.models.vectors.store import load_vectors

TICKETS = load_corpus("sample").train.texts
PHRASES = [
    ["the parcel", "my order", "your app", "this card", "our account"],
    ["was charged", "is late", "never arrived", "keeps crashing"],
    ["again today", "last week", "every time", "this morning", "after the update"],
]
SENTENCES = [" ".join(map(random.Random(seed).choice, PHRASES)) for seed in range(400)]

every_structure = pytest.mark.parametrize("structure", STRUCTURES)
pytestmark = pytest.mark.filterwarnings("error:.*does not support masking")


def small(structure="elmo", **params):
    if "arma" in structure:
        real_parser()
    defaults = {
        "vectors": VECTORS,
        "steps": 4,
        "width": 8,
        "batch_size": 64,
        "min_count": 2,
        "random_state": 0,
    }
    return ContextualEmbedder(structure, **defaults | params)


@cache
def fitted(structure):
    return small(structure, steps=80, learning_rate=0.05).fit(SENTENCES)


def test_the_prefixes_of_a_worked_example():
    sentences = ["a b rare a", "b", "b a"]
    vocabulary = prefixes.count_vocabulary(sentences, min_count=3)
    assert vocabulary == {"a": 3, "b": 3}
    shard = prefixes.shard_of(sentences, {"a": 0, "b": 1})
    assert list(shard) == [["a"], ["a", "b", "rare"], ["b"]]
    assert shard.targets.tolist() == [1, 0, 0]


def test_a_long_texts_prefixes_keep_their_last_words():
    words = [f"w{number}" for number in range(200)]
    shard = prefixes.shard_of([" ".join(words)], {"w199": 0})
    assert list(shard) == [words[199 - prefixes.MAX_PREFIX : 199]]
    assert shard.lengths.tolist() == [prefixes.MAX_PREFIX]


def test_prefixes_are_made_a_shard_at_a_time(monkeypatch):
    made, shard_of = [], prefixes.shard_of
    monkeypatch.setattr(
        prefixes, "shard_of", lambda part, index: made.append(len(part)) or shard_of(part, index)
    )
    batches = list(islice(prefixes.schedule(["a a a"] * 1_000_000, {"a": 0}, 100, seed=0), 41))
    assert made == [prefixes.SENTENCES_A_SHARD] * 2
    assert sorted(np.concatenate([rows for _, rows in batches[:40]])) == list(range(4_000))


def test_a_prefixs_input_does_not_change_when_later_words_do():
    reader, index = fitted("arma").reader_, {"boats": 0, "slept": 0}
    sentences = ["the old man the boats", "the old man the slept in was his own"]
    whole = reader.parser().heads([sentence.split() for sentence in sentences])
    assert whole[0][:4].tolist() != whole[1][:4].tolist()  # So cutting down these parses would leak.
    first, second = (reader.encode(list(prefixes.shard_of([each], index))) for each in sentences)
    for name, array in first.batch(np.array([0])).items():
        np.testing.assert_array_equal(array, second.batch(np.array([0]))[name])


@every_structure
def test_it_beats_the_unigram_model_on_held_out_sentences(structure):
    model = fitted(structure)
    # Of 98 sentences 9 are kept back, and those with a near-copy among the rest are no test.
    assert model.sizes_["train"] == 89 and 0 < model.sizes_["held_out"] < 9
    assert model.perplexity_ < model.unigram_perplexity_ / 2


def test_the_sampled_softmax_learns_too(monkeypatch):
    monkeypatch.setattr(language_training, "NEGATIVE_SAMPLES", 8)
    model = small("arma", steps=80, learning_rate=0.05).fit(SENTENCES)
    assert len(model.vocabulary_) > 3 * 8
    assert model.perplexity_ < model.unigram_perplexity_ / 2


def test_perplexity_is_that_of_the_models_own_softmax():
    model = fitted("elmo")
    index = {word: number for number, word in enumerate(model.vocabulary_)}
    shard, counts = prefixes.shard_of(["my order is late"], index), np.ones(len(index), np.int64)
    chances = model.model_(model.reader_.encode(list(shard)).batch(np.arange(3))).numpy()
    expected = np.prod(chances[range(3), shard.targets]) ** (-1 / 3), len(index)
    found = language_training.perplexities(model.model_, [shard], model.reader_.encode, counts)
    assert found == pytest.approx(expected, rel=1e-4)


@every_structure
def test_a_vector_is_the_static_one_then_one_that_changes_with_context(structure):
    model, vectors = fitted(structure), load_vectors(VECTORS)
    texts = ["The parcel isn't here!", "", "I lost my parcel", "42"]
    words, arrays = model.words(texts), model.transform(texts)
    assert words == [["the", "parcel", "is", "not", "here"], [], ["i", "lost", "my", "parcel"], []]
    assert [array.shape for array in arrays] == [(len(each), vectors.width + 8) for each in words]
    np.testing.assert_array_equal(arrays[0][:, : vectors.width], vectors.lookup(words[0]))
    assert np.abs(np.vstack(arrays)[:, vectors.width :]).max() <= 1
    assert not np.allclose(arrays[0][1], arrays[2][3], atol=1e-2)
    np.testing.assert_allclose(model.transform(texts[2:3])[0], arrays[2], atol=1e-5)  # It was padded above.


def test_the_dynamic_part_is_tanh_of_the_sum_of_the_trained_layers():
    model = fitted("arma-elmo")
    inputs = model.reader_.encode([["my", "order", "is", "late"]]).batch(np.array([0]))
    layers = [model.model_.get_layer(name) for name in ("arma", "bilstm_1", "bilstm_2")]
    graph, first = keras.Model(model.model_.input, [layer.output for layer in layers[:2]])(inputs)
    second = keras.layers.Bidirectional(keras.layers.LSTM(4, return_sequences=True))
    second.build(first.shape)
    second.set_weights(layers[2].get_weights())
    expected = np.tanh(graph + first + second(first.numpy()))[0]
    np.testing.assert_allclose(model.transform(["my order is late"])[0][:, -8:], expected, atol=1e-5)


def test_a_long_text_keeps_a_vector_for_every_word():
    with pytest.warns(WordweftWarning, match="more than 1,000 words"):
        long, short = fitted("elmo").transform(["my order is late " * 251, "my order is late"])
    assert len(long) == 1_004
    np.testing.assert_allclose(long[1_000:], short, atol=1e-5)


def test_a_saved_embedder_gives_the_same_vectors(tmp_path):
    model = fitted("arma-elmo")
    model.save(tmp_path / "embedder")
    loaded = wordweft.load(tmp_path / "embedder")
    np.testing.assert_array_equal(np.vstack(loaded.transform(TICKETS)), np.vstack(model.transform(TICKETS)))
    assert (loaded.perplexity_, loaded.vocabulary_) == (model.perplexity_, model.vocabulary_)


def test_a_killed_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(language_training, "NEGATIVE_SAMPLES", 8)
    whole = small(steps=5, checkpoint=tmp_path / "whole", random_state=None).fit(SENTENCES)
    steps, descend = [], backend.gradients

    def dying(*arguments):
        steps.append(1)
        if len(steps) == 4:
            raise KeyboardInterrupt
        return descend(*arguments)

    monkeypatch.setattr(backend, "gradients", dying)
    model = small(steps=5, checkpoint=tmp_path / "killed", checkpoint_every=2, random_state=None)
    with pytest.raises(KeyboardInterrupt):
        model.fit(SENTENCES)
    model.fit(SENTENCES)
    assert len(steps) == 4 + 3
    assert model.history_ == whole.history_
    assert all(map(np.array_equal, model.model_.get_weights(), whole.model_.get_weights()))

    with pytest.raises(UserError, match="other sentences or settings"):
        model.fit(TICKETS)
    (tmp_path / "killed").write_text("a letter that matters")
    with pytest.raises(UserError, match="not a checkpoint"):
        model.fit(SENTENCES)
    assert (tmp_path / "killed").read_text() == "a letter that matters"


@pytest.mark.parametrize("texts", [[], ["", "12"], ["one two three"], ["a b"] * 9])
def test_too_little_text_is_refused(texts):
    with pytest.raises(UserError, match="lower min_count"):
        small().fit(texts)


def test_documents_make_no_larger_shards_and_get_a_warning(monkeypatch):
    monkeypatch.setattr(prefixes, "PREFIXES_A_SHARD", 100)
    document = "my order is late " * 60
    assert [len(shard.targets) for shard in prefixes.shards([document], {"order": 0, "is": 1})] == [100, 20]
    with pytest.warns(WordweftWarning, match="only the 64 before it"):
        model = small("elmo", steps=1, min_texts=1).fit([document])
    assert model.perplexity_ is None  # One text leaves none to hold out.


class Counter(keras.callbacks.Callback):
    """Notes each epoch's logs, and interrupts training at the end of the epoch `last`."""

    def __init__(self, last=None):
        super().__init__()
        self.last, self.logs = last, {}

    def on_epoch_end(self, epoch, logs=None):
        self.logs[epoch] = logs
        if epoch == self.last:
            raise KeyboardInterrupt


def test_a_run_resumes_in_the_middle_of_a_later_epoch(tmp_path, monkeypatch):
    monkeypatch.setattr(language_training, "_STEPS_AN_EPOCH", 3)
    whole, before, after = Counter(), Counter(last=1), Counter()
    expected = small("arma", steps=8).fit(SENTENCES, callbacks=[whole])
    # The logs weigh each prefix alike, and the history each step.
    assert [logs["loss"] for logs in whole.logs.values()] == pytest.approx(
        expected.history_["loss"], rel=0.01
    )
    assert np.exp(whole.logs[2]["val_loss"]) == pytest.approx(expected.perplexity_, rel=1e-5)

    model = small("arma", steps=8, checkpoint=tmp_path / "run", checkpoint_every=4)
    with pytest.raises(KeyboardInterrupt):
        model.fit(SENTENCES, callbacks=[before])
    for _ in range(2):  # The second time, nothing is left to do.
        model.fit(SENTENCES, callbacks=[after])
        assert list(after.logs) == [1, 2]
        assert model.history_ == expected.history_
        assert all(map(np.array_equal, model.model_.get_weights(), expected.model_.get_weights()))


def test_a_checkpoint_of_the_first_release_resumes(tmp_path, monkeypatch):
    """The release wrote it after three of these five steps."""
    shutil.copy(Path(__file__).parents[2] / "fixtures/checkpoints/format1.npz", tmp_path / "old")
    texts = ["the parcel is late", "my card was charged twice", "the refund never arrived"]
    texts += ["my parcel is lost", "the card is late"]
    settings = {"steps": 5, "width": 2, "batch_size": 4, "min_count": 1, "min_texts": 1, "random_state": None}
    whole = small(checkpoint=tmp_path / "new", **settings).fit(texts)
    steps, descend = [], backend.gradients
    monkeypatch.setattr(backend, "gradients", lambda *args: steps.append(1) or descend(*args))
    resumed = small(checkpoint=tmp_path / "old", **settings).fit(texts)
    assert len(steps) == 2
    for found, expected in zip(resumed.model_.get_weights(), whole.model_.get_weights(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)  # Another processor may have written it.


def test_early_stopping_ends_a_run_and_its_checkpoint_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(language_training, "_STEPS_AN_EPOCH", 1)
    model = small("arma", checkpoint=tmp_path / "run")
    model.fit(SENTENCES, callbacks=[keras.callbacks.EarlyStopping(min_delta=9)])
    assert len(model.history_["loss"]) == len(np.load(tmp_path / "run")["losses"]) == 2
    assert len(model.fit(SENTENCES).history_["loss"]) == 4


@pytest.mark.parametrize("steps", [1, 3])
def test_a_run_that_diverges_leaves_no_model_and_no_checkpoint(tmp_path, steps):
    model = small("arma", steps=steps, learning_rate=1e30, checkpoint=tmp_path / "run", checkpoint_every=1)
    with pytest.raises(UserError, match="Training diverged"):
        model.fit(SENTENCES)
    assert not hasattr(model, "model_")
    assert list(tmp_path.iterdir()) == []


def test_a_checkpoint_that_cannot_be_written_is_refused_before_training(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(backend, "gradients", None)
    with pytest.raises(UserError, match="Cannot write"):
        small(checkpoint=tmp_path / "file/checkpoint").fit(SENTENCES)


@every_structure
def test_no_steps_leave_the_weights_that_training_starts_from(structure, tmp_path):
    untrained = small(structure, steps=0).fit(SENTENCES)
    barely = small(structure, steps=1, learning_rate=1e-9).fit(SENTENCES)
    for ours, theirs in zip(untrained.model_.get_weights(), barely.model_.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-7)
    assert untrained.history_ == {"loss": []}
    assert untrained.perplexity_ == pytest.approx(barely.perplexity_, rel=1e-5)
    # Only the bias is the unigram model's: the random kernel moves the perplexity by up to a half.
    chances = np.exp(untrained.model_.get_layer("next_word").bias.numpy())
    assert chances.sum() == pytest.approx(1) and (np.diff(chances) <= 0).all() and chances[0] > chances[-1]
    untrained.save(tmp_path / "model")
    loaded = wordweft.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.transform(SENTENCES[:1]), untrained.transform(SENTENCES[:1]))


def test_fewer_than_no_steps_are_refused():
    with pytest.raises(UserError, match=r"steps is -1\. Set it to a whole number of 0 or more"):
        small(steps=-1).fit(SENTENCES)
