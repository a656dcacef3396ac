"""`--device` reaches exactly the saved models that predict with Keras."""

import pytest

from wordweft import InductGCNClassifier
from wordweft.datasets.corpora import load_corpus
from wordweft.workflows import choices


@pytest.mark.parametrize(("settings", "expected"), [({}, []), ({"convolution": "sage"}, ["cpu"])])
def test_the_back_end_starts_for_a_model_with_a_convolution(settings, expected, tmp_path, monkeypatch):
    train, started = load_corpus("sample").train, []
    model = InductGCNClassifier(hidden_units=4, epochs=1, calibrate=False, **settings)
    model.fit(train.texts, train.labels).save(tmp_path / "model")
    monkeypatch.setattr(choices, "start_backend", started.append)
    choices.open_saved(tmp_path / "model", "cpu")
    assert started == expected
