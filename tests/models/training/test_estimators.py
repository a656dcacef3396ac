"""What holds for every estimator that trains with the loop. `.ci/backends` runs this on PyTorch too."""

import pickle
from functools import partial

import keras
import numpy as np
import pytest

from wordweft import ContextualEmbedder, InductGCNClassifier, SentenceClassifier, TextINGClassifier, load
from wordweft.datasets.corpora import load_corpus

pytestmark = pytest.mark.filterwarnings("ignore::wordweft.WordweftWarning")

ROWS = load_corpus("sample").train.take(range(40))
SMALL = {"vectors": "sample-vectors", "random_state": 0}
MODELS = {
    "induct-gcn": partial(InductGCNClassifier, hidden_units=8, epochs=3, random_state=0),
    "texting": partial(TextINGClassifier, hidden_units=8, epochs=3, **SMALL),
    "arma-bilstm": partial(SentenceClassifier, edges="adjacent", width=8, epochs=3, calibrate=False, **SMALL),
    "embedder": partial(ContextualEmbedder, "elmo", width=8, steps=2, min_count=2, held_out=0, **SMALL),
}


def fitted(name, **options):
    if name == "arma-bilstm":
        options["validation"] = ROWS.texts[30:], ROWS.labels[30:]
    return MODELS[name]().fit(ROWS.texts[:30], ROWS.labels[:30], **options)


def answers(model):
    return np.vstack((getattr(model, "predict_proba", None) or model.transform)(ROWS.texts[30:]))


@pytest.fixture(scope="module", params=MODELS)
def plain(request):
    return request.param, fitted(request.param)


@pytest.fixture
def policy(plain):
    name = "mixed_float16" if plain[0] in ("induct-gcn", "arma-bilstm") else "mixed_bfloat16"
    keras.config.set_dtype_policy(name)
    yield name
    keras.config.set_dtype_policy("float32")


def test_a_programs_mixed_precision_changes_no_model_and_stays_set(plain, policy, tmp_path):
    name, expected = plain
    model = fitted(name)
    model.save(tmp_path / "model")
    for each in (model, load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(answers(each), answers(expected), atol=1e-6)
        assert {layer.compute_dtype for layer in each.model_.layers if layer.weights} == {"float32"}
    assert keras.config.dtype_policy().name == policy


def test_a_resumed_fit_ends_as_an_unbroken_one(plain, tmp_path):
    name, whole = plain
    last = 0 if name == "embedder" else 1
    broken = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, _: 1 / (epoch - last))
    with pytest.raises(ZeroDivisionError):
        fitted(name, callbacks=[keras.callbacks.BackupAndRestore(tmp_path), broken])
    seen = []
    watch = keras.callbacks.LambdaCallback(on_epoch_begin=lambda epoch, _: seen.append(epoch))
    resumed = fitted(name, callbacks=[keras.callbacks.BackupAndRestore(tmp_path), watch])
    assert seen == ([] if name == "embedder" else [2])
    assert resumed.history_ == whole.history_
    assert getattr(resumed, "best_epoch_", None) == getattr(whole, "best_epoch_", None)
    np.testing.assert_array_equal(answers(resumed), answers(whole))
