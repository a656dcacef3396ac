"""`CorpusGraphBuilder`, the manual's model on it, and the warning about text that the tokens lose."""

import runpy
import warnings
from pathlib import Path
from statistics import fmean

import dense_reference
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from requirements import missing
from sklearn.exceptions import NotFittedError

from wordweft import CorpusGraphBuilder, UserError
from wordweft.datasets.corpora import load_corpus

BENCHMARK = Path(__file__).parents[3] / "benchmarks" / "own_model.py"
ENGLISH = ["the parcel is late again", "my parcel is lost", "refund the invoice", "the invoice is late"]
some_documents = st.lists(st.lists(st.integers(0, 4), max_size=7), min_size=1, max_size=4)


def spelt(documents):
    return [" ".join(f"w{word}" for word in document) for document in documents]


@given(some_documents, some_documents, st.integers(1, 4))
def test_it_agrees_with_the_dense_version(documents, new, window_size):
    documents = [*documents, list(range(5))]
    graph = CorpusGraphBuilder(window_size=window_size, min_count=1, min_texts=1).fit(spelt(documents))
    adjacency, features, idf = dense_reference.graph(documents, 5, window_size)
    assert dict(graph.vocabulary_) == {f"w{word}": word for word in range(5)}
    found = graph.adjacency_, graph.features_, *graph.transform(spelt([[*each, 99] for each in new]))
    expected = dense_reference.normalize(adjacency), features, *dense_reference.tf_idf(new, idf)[::-1]
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours.toarray(), theirs, atol=1e-5)


def test_mistakes_are_named():
    with pytest.raises(NotFittedError):
        CorpusGraphBuilder().transform(ENGLISH)
    with pytest.raises(UserError, match="window_size is 0"):
        CorpusGraphBuilder(window_size=0).fit(ENGLISH)
    for texts, message in (("one text", "Pass a list"), ([], "no usable words")):
        with pytest.raises(UserError, match=message):
            CorpusGraphBuilder().fit(texts)
    assert [each.shape for each in CorpusGraphBuilder().fit(ENGLISH).transform([])] == [(0, 3), (0, 3)]


def test_the_manuals_model_is_short_and_within_a_point_of_the_classifier():
    benchmark = runpy.run_path(str(BENCHMARK))
    assert len(benchmark["EXAMPLE"].splitlines()) < 30
    try:
        load_corpus("R8")
    except UserError:
        missing("R8 is not at hand")
    example, classifier = map(fmean, benchmark["accuracies"](seeds=2).values())
    assert example == pytest.approx(classifier, abs=0.01)


@pytest.mark.parametrize(
    ("texts", "empty"),
    [
        (["Die Größe passt nicht", "Die Rückgabe wäre schön", "Paket beschädigt", "Paket verspätet"], 0),
        (["colis abîmé", "colis arrivé très tard", "déjà payé"], 1),
        (["colis abi\u0302me\u0301", "colis arrive\u0301 tre\u0300s tard", "de\u0301ja\u0300"], 1),
        (["посылка не пришла DHL", "где посылка DHL", "верните деньги", "退款"], 2),
    ],
)
def test_lost_text_is_reported_with_the_rows_left_empty(texts, empty):
    with pytest.raises(ValueError, match=r"would lose.*weft"):
        CorpusGraphBuilder().fit(texts)
    texts = [*texts, *["the parcel never arrived at the warehouse"] * 2]  # Now most of the text is kept.
    with pytest.warns(UserWarning, match=f"{empty} of {len(texts)} rows are left with no word.*weft"):
        graph = CorpusGraphBuilder(min_texts=1).fit(texts)
    with pytest.warns(UserWarning, match="keeps only ASCII letters.*weft"):
        graph.transform(texts)


def test_a_borrowed_word_is_no_reason_to_warn():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        CorpusGraphBuilder().fit([*ENGLISH * 20, "a naïve café résumé"]).transform(
            ["my café is late — again"]
        )
