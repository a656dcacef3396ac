"""What one process writes, a fresh one reads: on another back end, or without wordweft."""

import json
import os
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
from layer_cases import BACKEND, CASES, FEATURES, PADDING, assert_close, on_tensorflow, randomised
from layer_reference import arma, gat, gcn, inductive, pool

import wordweft.models.layers
from wordweft.models.layers import export_sparse

FIXTURES = Path(__file__).parents[2] / "fixtures/models"
# Between them, the three runs of CI exchange files both ways for every pair of back ends.
PARTNERS = {"tensorflow": ["tensorflow"], "torch": ["tensorflow"], "jax": ["tensorflow", "torch"]}[BACKEND]

(X, A), EDGES = CASES["GCNConv"].data(1, 5), CASES["InductiveGCN"].data(1, 5, seed=3)[1]
X[:, 3:] = PADDING


def every_layer(convolutions=("GCNConv", "ARMAConv", "GATConv")):
    """One model with every layer, and its output for the inputs above."""
    x, a, edges = keras.Input((None, FEATURES)), keras.Input((None, None)), keras.Input((None, FEATURES))
    nodes = CASES["InductiveGCN"].layer()([keras.layers.Masking(PADDING)(x), edges])
    for name in convolutions:
        nodes = CASES[name].layer()([nodes, a])
    model = randomised(keras.Model([x, a, edges], CASES["GlobalAttnSumPool"].layer()(nodes)))
    first, *middle, last = (layer.get_weights() for layer in model.layers if layer.weights)
    expected = inductive(first, X[:, :3], EDGES[:, :3])
    for name, weights in zip(convolutions, middle, strict=True):
        expected = CASES[name].reference(weights, expected, A[:, :3, :3])
    return model, pool(last, expected)


def run(script, folder, *arguments, backend="tensorflow"):
    np.savez(folder / "inputs.npz", X, A, EDGES)
    command, environment = (
        [sys.executable, "-c", script, *arguments],
        {**os.environ, "KERAS_BACKEND": backend},
    )
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    return json.loads(result.stdout)


RELOAD = """
import json, sys
import keras, numpy as np
before = set(sys.modules)
import wordweft.models.layers.equations
for_equations = list(set(sys.modules) - before)
model = keras.saving.load_model("theirs.keras")
output = keras.ops.convert_to_numpy(model(list(np.load("inputs.npz").values()))).tolist()
model.save("mine.keras")
for path in sys.argv[1:]:
    keras.saving.load_model(path)
print(json.dumps({"output": output, "for_equations": for_equations, "modules": list(sys.modules)}))
"""


@pytest.mark.parametrize("partner", PARTNERS)
def test_a_fresh_process_reloads_them_with_nothing_else_of_ours(partner, tmp_path):
    model, expected = every_layer()
    model.save(tmp_path / "theirs.keras")
    estimators = sorted(FIXTURES.rglob("model.keras")) if BACKEND == "tensorflow" else []
    assert len(estimators) >= 6 or BACKEND != "tensorflow"
    report = run(RELOAD, tmp_path, *estimators, backend=partner)
    np.testing.assert_allclose(report["output"], expected, atol=1e-5)
    assert_close(keras.saving.load_model(tmp_path / "mine.keras")([X, A, EDGES]), expected)

    assert {name.partition(".")[0] for name in report["for_equations"]}.isdisjoint({"tensorflow", "spektral"})
    loaded = {name for name in report["modules"] if name.startswith(("wordweft.", "spacy", "gensim"))}
    others = {
        name for name in loaded if not name.startswith(("wordweft.models.layers", "wordweft.models.backend"))
    }
    assert others <= {"wordweft.errors", "wordweft.models", "wordweft.packages"}


def test_the_first_releases_file_gives_the_same_output():
    _, expected = every_layer(("GCNConv", "ARMAConv"))
    assert_close(keras.saving.load_model(FIXTURES / "layers/layers.keras")([X, A, EDGES]), expected)


@pytest.mark.parametrize("name", ["cnn-bilstm", "arma-on-embedder"])
def test_a_sentence_classifier_ignores_padding_on_every_back_end(name):
    model, rng = keras.saving.load_model(FIXTURES / name / "model.keras"), np.random.default_rng(0)
    width = model.input["vectors"].shape[-1]
    padded = {"vectors": rng.normal(size=(1, 5, width)), "mask": np.arange(5)[None] < 3, "adjacency": A}
    plain = {"vectors": padded["vectors"][:, :3], "mask": np.ones((1, 3), bool), "adjacency": A[:, :3, :3]}
    found, expected = (model({key: each[key] for key in model.input}) for each in (padded, plain))
    assert_close(found, keras.ops.convert_to_numpy(expected))


def test_every_registered_layer_is_announced_to_keras():
    folder = Path(wordweft.models.layers.__file__).parent
    marker = '@keras.saving.register_keras_serializable("wordweft")\nclass '
    defined = {
        after.partition("(")[0]: path.relative_to(folder).stem  # It fails for one defined anywhere else.
        for path in folder.parent.rglob("*.py")
        for after in path.read_text("utf-8").split(marker)[1:]
    }
    assert defined == wordweft.models.layers._LAYERS


SERVE = """
import json, sys
sys.modules["wordweft"] = sys.modules["spektral"] = None  # Importing either fails.
import numpy as np, tensorflow as tf
x, a, edges = np.load("inputs.npz").values()
dense, sparse, densified = map(tf.saved_model.load, ["dense", "sparse", "densified"])
outputs = [
    dense.serve([x, a, edges]),
    sparse.serve([edges[0], tf.sparse.from_dense(a[0])]),
    densified.serve([edges[0], a[0]]),
]
print(json.dumps([output.numpy().tolist() for output in outputs]))
"""


@on_tensorflow
def test_an_exported_model_runs_without_wordweft(tmp_path):
    dense, expected = every_layer()
    dense.export(tmp_path / "dense", verbose=False)

    x, a = keras.Input((FEATURES,)), keras.Input((None,), sparse=True)
    layers = [CASES[name].layer() for name in ("GCNConv", "ARMAConv", "GATConv")]
    sparse = randomised(keras.Model([x, a], layers[2]([layers[1]([layers[0]([x, a]), a]), a])))
    export_sparse(sparse, tmp_path / "sparse")
    sparse.export(tmp_path / "densified", verbose=False)
    nodes = EDGES[0]
    for reference, layer in zip((gcn, arma, gat), layers, strict=True):
        nodes = reference(layer.get_weights(), nodes, A[0])

    for found, wanted in zip(run(SERVE, tmp_path), (expected, nodes, nodes), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)
