"""Every fit on held-out rows counts them by their sample weights."""

import numpy as np
import pytest

from wordweft import LinearClassifier, WeftClassifier
from wordweft.datasets.corpora import load_corpus
from wordweft.models.scores import calibration, temperature
from wordweft.models.scores.multilabel import best_f1
from wordweft.models.weft.fitting import choose_share

SAMPLE = load_corpus("sample")
TEXTS, LABELS, NEW = SAMPLE.train.texts, SAMPLE.train.labels, SAMPLE.test.texts


@pytest.mark.parametrize("kind", [LinearClassifier, WeftClassifier])
@pytest.mark.parametrize("several", [False, True])
def test_rows_of_next_to_no_weight_do_not_set_the_confidence(kind, several):
    rng = np.random.default_rng(0)
    noise = [" ".join(row) for row in rng.choice(" ".join(TEXTS).split(), (400, 10))]
    labels = [[name] if several else name for name in [*LABELS, *rng.choice(LABELS, 400).tolist()]]
    weights = np.repeat([1, 0.001], [len(TEXTS), 400])
    noisy = kind(random_state=0).fit(TEXTS + noise, labels, sample_weight=weights)
    clean = kind(min_texts=1, random_state=0).fit(TEXTS, labels[: len(TEXTS)])  # The noise repeats its words.
    confidences = [model.predict_proba(NEW).max(axis=1).mean() for model in (noisy, clean)]
    assert confidences[0] == pytest.approx(confidences[1], abs=0.08)


def test_each_fit_ignores_rows_of_no_weight_and_the_scale():
    rng = np.random.default_rng(0)
    targets, (scores, other) = rng.integers(3, size=80), rng.normal(size=(2, 80, 3))
    scores[:40] += 2 * np.eye(3)[targets[:40]]
    other[40:] += 9 * np.eye(3)[targets[40:]]
    fits = [
        lambda rows, weights: calibration.fit_sharpness(scores[rows], targets[rows], 4, weights),
        lambda rows, weights: temperature.fit_sharpness(scores[rows], targets[rows], scores, weights),
        lambda rows, weights: choose_share(scores[rows], other[rows], targets[rows], weights),
    ]
    for fit in fits:
        assert fit(slice(80), np.repeat([7.0, 0], 40)) == pytest.approx(fit(slice(40), None), rel=1e-4)
        assert fit(slice(80), None) != pytest.approx(fit(slice(40), None), rel=0.05)


def test_f1_by_hand():
    # The first two rows weigh 2.5, and hold 2 of the 3 that are true.
    assert best_f1(-np.arange(4.0), np.array([0, 1, 0, 1], bool), np.array([0.5, 2, 9, 1])) == 4 / 5.5
