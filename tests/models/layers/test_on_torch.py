"""The layers in a user's PyTorch module, and PyTorch's sparse product. TensorFlow is the real one here."""

import copy
import pickle
import sys
from itertools import pairwise

import pytest
from layer_cases import BACKEND

if BACKEND != "torch":
    pytest.skip(".ci/backends runs these, on PyTorch", allow_module_level=True)

import keras
import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from layer_cases import CASES, CONVOLUTIONS, array, assert_close, cases, one, randomised
from scipy import sparse

from wordweft import InductGCNClassifier, SentenceGraphBuilder, load
from wordweft.datasets.corpora import load_corpus
from wordweft.models.layers import GCNConv, GINConv, PreparedMatrix, RGCNConv, from_edge_index, propagate


class Network(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, inputs, **options):
        return self.layer(one(inputs), **options)


@cases("GCNConv", "ARMAConv", "GATConv", "APPNPConv")
def test_dropout_follows_the_modules_mode(case):
    network, data = Network(case.layer()), case.data(9)
    plain = network.eval()(data)
    assert not torch.equal(network.train()(data), plain)
    assert torch.equal(network(data, training=False), plain)
    assert torch.equal(network.eval()(data), plain)


def test_a_keras_model_that_an_interrupted_fit_left_in_training_mode_has_no_dropout():
    model, data = CASES["GCNConv"].model(), CASES["GCNConv"].data(2, 9)
    plain = model(data)
    assert torch.equal(model.train()(data), plain)


@pytest.mark.filterwarnings("error:.*optimiser")
def test_an_optimiser_that_missed_the_weights_is_named():
    data = CASES["GCNConv"].data(4)
    late, early = Network(GCNConv(2)), Network(GCNConv(2))
    assert list(late.parameters()) == []
    with pytest.warns(UserWarning, match="will not train it. Call its `build` first"):
        late(data)
    early.layer.build([(None, 3), (None, None)])
    assert len(list(early.parameters())) == 2
    early(data)


@cases(*CONVOLUTIONS, "GlobalAttnSumPool", "InductiveGCN")
def test_a_state_dict_loads_into_a_second_instance(case):
    first, second, data = Network(case.layer()), Network(case.layer()), case.data(5)
    first.train()(data)
    second.layer.build(one([each.shape for each in data]))
    randomised(first.layer)
    second.load_state_dict(first.state_dict())
    assert torch.equal(second(data), first.eval()(data))


def test_inner_layers_keep_their_order_whatever_numbers_keras_gave_them():
    keras.backend.clear_session(free_memory=False)  # The numbers start again, and pass 9 in the second.
    networks, data = [Network(GINConv(3, mlp_hidden=[3] * 5)) for _ in range(3)], CASES["GINConv"].data(5)
    expected, *_ = (network(data) for network in networks)
    for source, target in pairwise(networks):
        target.load_state_dict(source.state_dict())
        assert torch.equal(target(data), expected)


@settings(max_examples=30)
@given(st.integers(0, 6), st.integers(1, 6), st.integers(0, 140), st.sampled_from([0, 0.5]))
def test_the_product_and_its_gradient_are_numpys(rows, columns, width, density):
    rng = np.random.default_rng(width)
    matrix = rng.normal(size=(rows, columns)) * (rng.random((rows, columns)) < density)
    x = torch.tensor(rng.normal(size=(width, columns)).T, dtype=torch.float32, requires_grad=True)
    upstream = rng.normal(size=(rows, width))
    product = propagate(PreparedMatrix(sparse.csr_array(matrix)), x)
    (product * torch.tensor(upstream)).sum().backward()
    assert_close(product, matrix @ array(x))
    assert_close(x.grad, matrix.T @ upstream)


def test_the_products_gradient_has_a_gradient():
    matrix, x = np.array([[0, 2, 1], [3, 0, 4]], "float32"), torch.ones(3, 1, requires_grad=True)
    squares = propagate(sparse.csr_array(matrix), x).square().sum()
    (first,) = torch.autograd.grad(squares, x, create_graph=True)
    (first + x).sum().backward()
    assert_close(x.grad, 2 * matrix.T @ matrix @ np.ones((3, 1)) + 1)


def test_a_module_with_its_graph_as_a_buffer_reloads(tmp_path):
    module = torch.nn.Module()
    module.register_buffer("a", PreparedMatrix(sparse.csr_array([[0, 2.0], [3, 0]])))
    torch.save(module.state_dict(), tmp_path / "state.pt")
    module.load_state_dict(torch.load(tmp_path / "state.pt", weights_only=True))
    assert_close(propagate(module.a, torch.eye(2)), [[0, 2], [3, 0]])


def test_a_product_too_large_for_the_cache_goes_in_slices():
    matrix = sparse.random_array((50, 20_000), density=0.001, rng=0)
    x = np.random.default_rng(0).random((20_000, 70), "float32")
    assert_close(propagate(matrix, x), matrix @ x)


def test_a_prepared_matrix_stays_one():
    matrix = np.array([[0, 2, 0], [3, 0, 4]], "float32")
    a = PreparedMatrix(sparse.csr_array(matrix))
    for kept in (a.detach(), a.to("cpu", copy=True), copy.deepcopy(a), pickle.loads(pickle.dumps(a))):
        assert isinstance(kept, PreparedMatrix)
        assert_close(kept.transposed.to_dense(), matrix.T)
        assert_close(propagate(kept, torch.eye(3)), matrix)
    for plain, factor in ((a.clone(), 1), (a.double(), 1), (a.to(torch.float16), 1), (a * 2, 2)):
        assert type(plain) is torch.Tensor
        assert_close(propagate(plain, torch.eye(3)), factor * matrix)


def test_pytorchs_own_repeated_entries_are_arcs_too():
    case, types = CASES["RGCNConv"], torch.tensor([0, 2, 1])
    edges = torch.tensor([[1, 0, 1], [0, 1, 0]])
    layer, (x, _) = case.model().layers[-1], case.data(2)
    expected = case.reference(layer.get_weights(), x, np.array([[0, 1 + 4 * 2], [3, 0]]))
    native = torch.sparse_coo_tensor(edges.flip(0), types + 1, check_invariants=True)
    for a in (native, RGCNConv.preprocess(from_edge_index(edges, 2, types=types))):
        assert_close(layer([x, a]), expected)


def test_a_model_trains_beside_the_real_tensorflow(tmp_path):
    """As every user has it. The models' other tests on PyTorch block its import."""
    assert sys.modules["tensorflow"].constant(2).numpy() == 2
    sample = load_corpus("sample")
    model = InductGCNClassifier(random_state=0, epochs=20).fit(sample.train.texts, sample.train.labels)
    assert all(isinstance(weight.value, torch.Tensor) for weight in model.model_.weights)
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").score(sample.test.texts, sample.test.labels) > 0.6


def test_the_builders_batches_feed_fit_in_a_new_order_each_epoch_and_predict_in_the_given_one():
    builder = SentenceGraphBuilder("sample-vectors", edges="adjacent")
    texts, seen = load_corpus("sample").train.texts, []
    x, a = keras.Input((None, builder.width)), keras.Input((None, None))
    model = keras.Model([x, a], keras.ops.sum(GCNConv(1, use_bias=False)([x, a]), axis=1))

    def loss(targets, outputs):
        if not outputs.is_meta:
            seen.extend(targets.ravel().tolist())
        return outputs.sum(axis=1)

    model.compile("sgd", loss)
    batches = builder.batches(texts[:12], np.arange(12), 2, shuffle=True, random_state=0)
    model.fit(batches, epochs=2, shuffle=False, verbose=0)
    assert seen[-12:] != seen[-24:-12]
    assert sorted(seen[-12:]) == sorted(seen[-24:-12]) == list(range(12))
    alone = [array(model(inputs))[0] for (inputs,) in builder.batches(texts[:5], batch_size=1)]
    assert_close(model.predict(builder.batches(texts[:5], batch_size=2), verbose=0), alone, 1e-3)
