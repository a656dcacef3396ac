"""Saved models of formats 2 and 3, with what they answered when they were written. Never write them again."""

import json
from pathlib import Path

import numpy as np
import pytest

from wordweft import load

FIXTURES = Path(__file__).parents[1] / "fixtures/models"
EXPECTED = {
    version: json.loads((FIXTURES / f"format-{version}/expected.json").read_text()) for version in (2, 3)
}


@pytest.mark.parametrize(
    ("version", "name"), [(version, name) for version in EXPECTED for name in EXPECTED[version]["models"]]
)
def test_a_stored_model_gives_the_answers_that_it_gave(version, name, tmp_path):
    folder = FIXTURES / f"format-{version}" / name
    assert json.loads((folder / "manifest.json").read_text())["format_version"] == version
    model, texts, expected = load(folder), EXPECTED[version]["texts"], EXPECTED[version]["models"][name]
    np.testing.assert_allclose(model.predict_proba(texts), expected["probabilities"], atol=1e-5)
    assert list(model.predict(texts)) == expected["labels"]
    assert model.get_params().get("min_texts", 1) == 1
    model.save(tmp_path / "again")
    assert json.loads((tmp_path / "again/manifest.json").read_text())["format_version"] == 4
    np.testing.assert_allclose(
        load(tmp_path / "again").predict_proba(texts), expected["probabilities"], atol=1e-5
    )
