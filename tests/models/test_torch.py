"""Every neural model on PyTorch, with TensorFlow's import blocked. `.ci/backends` runs this file."""

import json
import os
import pickle
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

if "without_tensorflow" not in sys.modules:
    pytest.skip(".ci/backends runs these, on PyTorch", allow_module_level=True)

import keras
import numpy as np
import torch
from equal_weights import differences, first_steps
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sentence_fixtures import VECTORS, real_parser
from torch.utils._python_dispatch import TorchDispatchMode
from without_tensorflow import stand_in

from wordweft import SentenceClassifier, WordweftWarning, load
from wordweft.models import backend
from wordweft.models.backend.torch import sparse as torch_sparse
from wordweft.models.induct.baselines.batches import packed
from wordweft.models.induct.baselines.networks import cnn
from wordweft.models.induct.tokens import Documents
from wordweft.models.training import loop
from wordweft.models.training.adam import FusedAdam
from wordweft.replication.engine.cells import Cell
from wordweft.replication.engine.worker import attempt
from wordweft.replication.report.provenance import provenance
from wordweft.workflows.device_checks import DEVICE_CHECKS

FIXTURES = Path(__file__).parents[1] / "fixtures/models"
SAVED = [name for name in DEVICE_CHECKS if name not in ("textgcn", "cnn-baseline", "lstm-baseline")]
TEXTS = ["I was charged twice for my plan", "", "the app crashes when I open a report, and my parcel is late"]

ON_TENSORFLOW = """
import pickle, sys
from pathlib import Path
import keras
from equal_weights import first_steps
from wordweft import load

assert keras.backend.backend() == "tensorflow"
folder = Path(sys.argv[1])
names, saved, texts = pickle.loads((folder / "question").read_bytes())
answer = lambda model: getattr(model, "predict_proba", None) or model.transform
traces, own, loaded = {}, {}, {}
for name in names:
    model, traces[name] = first_steps(name)
    if name in saved:
        model.save(folder / f"tensorflow-{name}")
        own[name], loaded[name] = (answer(each)(texts) for each in (model, load(folder / f"torch-{name}")))
(folder / "answer").write_bytes(pickle.dumps((traces, own, loaded)))
"""


def answers(model):
    return np.vstack((getattr(model, "predict_proba", None) or model.transform)(TEXTS))


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """Each model is trained and saved here, and then in one process that has TensorFlow."""
    real_parser()
    folder = tmp_path_factory.mktemp("models")
    ours = {name: first_steps(name) for name in DEVICE_CHECKS}
    for name in SAVED:
        ours[name][0].save(folder / f"torch-{name}")
    (folder / "question").write_bytes(pickle.dumps((list(ours), SAVED, TEXTS)))
    environment = {**os.environ, "KERAS_BACKEND": "tensorflow"}
    subprocess.run([sys.executable, "-c", ON_TENSORFLOW, folder], env=environment, check=True)
    traces, own, loaded = pickle.loads((folder / "answer").read_bytes())
    return SimpleNamespace(folder=folder, ours=ours, traces=traces, own=own, loaded=loaded)


@pytest.mark.parametrize("name", DEVICE_CHECKS)
def test_equal_weights_give_tensorflows_outputs_and_gradients(both, name):
    found = differences(both.ours[name][1], both.traces[name])
    assert all(difference < 1e-4 for difference in found.values()), found


@pytest.mark.parametrize("name", SAVED)
def test_a_model_saved_on_one_back_end_answers_alike_on_the_other(both, name):
    np.testing.assert_allclose(np.vstack(both.loaded[name]), answers(both.ours[name][0]), atol=1e-4)
    theirs = load(both.folder / f"tensorflow-{name}")
    np.testing.assert_allclose(answers(theirs), np.vstack(both.own[name]), atol=1e-4)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        *(("induct", name) for name in ("induct-gcn", "induct-s2gc", "texting")),
        *(("sentence", name) for name in ("cnn-bilstm", "arma-on-embedder")),
    ],
)
def test_a_released_model_gives_the_answers_that_it_gave(file, name):
    real_parser()
    expected, model = json.loads((FIXTURES / f"{file}-expected.json").read_text()), load(FIXTURES / name)
    np.testing.assert_allclose(model.predict_proba(expected["texts"]), expected[name], atol=1e-4)
    assert all(isinstance(weight.value, torch.Tensor) for weight in model.model_.weights)


# On a GPU, each of these makes the host wait for all the work that is queued.
WAITING_OPS = {"_local_scalar_dense", "nonzero", "repeat_interleave", "masked_select", "_unique2", "equal"}
WAITING_CALLS = [(torch.Tensor, "numpy"), (torch.Tensor, "tolist"), (torch, "as_tensor"), (torch, "tensor")]


class Epochs(TorchDispatchMode):
    """Notes what runs from the start of an epoch or a validation to the one reading of its totals."""

    def __init__(self, monkeypatch):
        super().__init__()
        self.seen, self.inside = Counter(), False
        watch = self

        class Totals(loop._Totals):
            def __init__(self, *arguments):
                super().__init__(*arguments)
                watch.inside = True

            def logs(self):
                assert watch.inside, "the totals were read twice"
                watch.inside = False
                return super().logs()

        monkeypatch.setattr(loop, "_Totals", Totals)
        # The batches' thread sends each table of vectors once. Here it does so before the epoch.
        monkeypatch.setattr(backend, "constant", torch.from_numpy)
        for owner, name in [*WAITING_CALLS, (torch, "lstm"), (keras.layers.LSTMCell, "call")]:
            monkeypatch.setattr(owner, name, self.noting(name, getattr(owner, name)))

    def noting(self, name, function):
        def noted(*arguments, **options):
            self.seen[name] += self.inside
            return function(*arguments, **options)

        return noted

    def __torch_dispatch__(self, op, types, arguments=(), options=None):
        name = op.overloadpacket.__name__
        self.seen[name] += self.inside
        if name == "_fused_adam_":  # CUDA's kernel refuses a weight that is laid out unlike its gradient.
            assert all(tensor.is_contiguous() for tensors in arguments[:4] for tensor in tensors)
        return op(*arguments, **(options or {}))

    @property
    def waits(self):
        return set(+self.seen) & {*WAITING_OPS, *(name for _, name in WAITING_CALLS)}


@pytest.mark.filterwarnings("ignore::wordweft.WordweftWarning")
@pytest.mark.parametrize("name", DEVICE_CHECKS)
def test_an_epoch_reads_nothing_back_and_lstms_reach_the_fused_kernel(name, monkeypatch):
    real_parser()
    with Epochs(monkeypatch) as epochs:
        assert np.isfinite(DEVICE_CHECKS[name](dropout=True)).all()
    assert epochs.seen["_fused_adam_"]
    assert epochs.waits == set()
    assert bool(epochs.seen["lstm"]) == any(part in name for part in ("lstm", "elmo", "tensorgcn"))
    assert not epochs.seen["call"]


@pytest.mark.filterwarnings("ignore:.*does not support masking")  # The stock layers.
@settings(max_examples=10, deadline=None, derandomize=True)
@given(lengths=st.lists(st.integers(1, 6), min_size=1, max_size=4), every_word=st.booleans())
def test_both_directions_in_one_call_are_kerass_own_two_lstms(lengths, every_word):
    rng, mask = np.random.default_rng(0), torch.arange(6) < torch.tensor(lengths)[:, None]
    x = torch.tensor(rng.normal(size=(len(lengths), 6, 3)), dtype=torch.float32, requires_grad=True)
    layer = keras.layers.Bidirectional(keras.layers.LSTM(2, return_sequences=every_word))
    layer.build(x.shape)
    layer.set_weights([rng.normal(size=weight.shape) for weight in layer.weights])
    ours, stock = (
        (y, *torch.autograd.grad((y + 1).sin().sum(), [x, *(weight.value for weight in layer.weights)]))
        for y in (backend.bidirectional_lstm(layer, x, mask), layer(x, mask=mask))
    )
    torch.testing.assert_close(ours, stock, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("follows_algorithm_1", [False, True])
def test_the_one_fused_update_is_adams(follows_algorithm_1):
    """The gradients are as small as epsilon, where Keras's Adam and Kingma and Ba's part."""
    gradients = torch.tensor(np.random.default_rng(0).normal(size=(5, 2, 3)) * 1e-7, dtype=torch.float32)
    ours, theirs = ([keras.Variable(np.ones(3, "float32")) for _ in range(2)] for _ in range(2))
    if follows_algorithm_1:
        (optimizer := FusedAdam()).learning_rate = 0.1
        stock = torch.optim.Adam([weight.value for weight in theirs], lr=0.1)
    else:
        ours[0].constraint = theirs[0].constraint = keras.constraints.UnitNorm()
        rate = keras.optimizers.schedules.PolynomialDecay(0.1, 5)
        optimizer, stock = keras.optimizers.Adam(rate), keras.optimizers.Adam(rate)
    optimizer.build(ours)
    update = backend.compile(backend.updater(optimizer, ours))
    for step in map(list, gradients):
        update(step)
        theirs[0].value.grad, theirs[1].value.grad = step
        stock.step() if follows_algorithm_1 else stock.apply(step, theirs)
    assert int(optimizer.iterations) == 5
    np.testing.assert_allclose([each.numpy() for each in ours], [each.numpy() for each in theirs], rtol=1e-4)


def test_the_fused_update_moves_a_weight_that_is_laid_out_by_columns():
    """As a square one from the orthogonal initialiser is, in a user's layer."""
    weight, optimizer = keras.Variable(torch.zeros(2, 2).T), keras.optimizers.Adam(0.1)
    assert not weight.value.is_contiguous()
    optimizer.build([weight])
    backend.compile(backend.updater(optimizer, [weight]))([torch.tensor([[1.0, 1], [-1, 1]])])
    np.testing.assert_allclose(weight.numpy(), [[-0.1, -0.1], [0.1, -0.1]], rtol=1e-4)


def test_an_lstms_weights_lie_as_cudnn_keeps_them(monkeypatch):
    """Both directions' kernels, then their biases. Otherwise it copies them, and warns, at every call."""
    layer, seen, kernel = keras.layers.Bidirectional(keras.layers.LSTM(2)), [], torch.lstm
    layer.build((1, 4, 3))
    monkeypatch.setattr(torch, "lstm", lambda *given: seen.extend(given[2]) or kernel(*given))
    backend.bidirectional_lstm(layer, torch.ones(1, 4, 3), torch.ones(1, 4, dtype=torch.bool))
    assert len({each.untyped_storage().data_ptr() for each in seen}) == 1
    assert [each.storage_offset() for each in seen] == [0, 32, 96, 104, 48, 80, 112, 120]


FORK = """
import os, signal, sys
import without_tensorflow, torch
from wordweft import load

torch.set_num_threads(2)
model, texts = load(sys.argv[1]), ["my parcel is late " * 50] * 64
expected = model.predict_proba(texts)
for works in (lambda: abs(model.predict_proba(texts) - expected).max() < 1e-5, lambda: model.explain(texts)):
    if not os.fork():
        signal.alarm(60)
        print(bool(works()), flush=True)
        os._exit(0)
    os.wait()
print(torch.get_num_threads())
"""


def test_a_sentence_model_predicts_and_explains_after_a_fork():
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    command = [sys.executable, "-c", FORK, FIXTURES / "cnn-bilstm"]
    assert subprocess.check_output(command, env=environment, text=True).split() == ["True", "True", "2"]


def test_a_batch_in_pieces_takes_the_step_of_the_whole(monkeypatch):
    def losses():
        model = SentenceClassifier("arma", convolution="gat", vectors=VECTORS, edges="adjacent", epochs=3)
        return (
            model.set_params(calibrate=False, random_state=0).fit(TEXTS * 5, [0, 1, 2] * 5).history_["loss"]
        )

    whole = losses()
    monkeypatch.setattr("wordweft.models.thesis.convolutions.ignores_padding", lambda layer: False)
    assert losses() == pytest.approx(whole, rel=1e-3)


def test_the_watch_notices_keras_own_dropout(monkeypatch):
    monkeypatch.setattr(
        backend, "dropout", lambda x, rate, stream: keras.random.dropout(x, rate, seed=stream)
    )
    with Epochs(monkeypatch) as epochs:
        DEVICE_CHECKS["induct-gcn"](dropout=True)
    assert "_local_scalar_dense" in epochs.waits


def test_the_packed_rows_few_lengths_change_no_result():
    rng, model, lengths = np.random.default_rng(0), cnn(50, 8, None, 3, 0.5), set()
    forward = backend.compile(lambda *inputs: model(list(inputs)))
    for size in range(1, 33):
        starts = np.cumsum([0, *rng.integers(0, 60, size)])
        documents = Documents(rng.integers(0, 50, starts[-1]), starts, 50)
        plain, longer = packed(documents, gap=2), packed(documents, gap=2, few_lengths=True)
        np.testing.assert_allclose(forward(*longer), forward(*plain), atol=1e-6)
        lengths.add(len(longer[0]))
    assert len(lengths) <= 12


def test_a_sparse_products_gradient_uses_the_stored_transpose():
    matrix = sparse.random_array((5, 7), density=0.4, dtype=np.float32, rng=0)
    prepared, x = backend.PreparedMatrix(matrix), torch.ones(7, 2, requires_grad=True)
    assert prepared.layout == prepared.transposed.layout == torch.sparse_csr
    prepared.transposed = backend.PreparedMatrix(2 * matrix.T)
    backend.sparse_product(prepared, x).sum().backward()
    np.testing.assert_allclose(x.grad, 2 * matrix.T @ np.ones((5, 2)), rtol=1e-6)


def test_on_apples_gpu_a_sparse_model_says_that_it_is_on_the_cpu(monkeypatch):
    monkeypatch.setattr(torch_sparse, "device", lambda: torch.device("mps"))
    with keras.device("meta"), pytest.warns(WordweftWarning, match="on the CPU"), backend.sparse_device():
        assert keras.ops.zeros(1).device.type == "cpu"


def test_a_record_and_its_table_name_the_back_end():
    cell = Cell("induct.tasks:classify", "induct-gcn", "sample", "smoke")
    record = attempt(cell, "cpu").record
    assert record.hardware["backend"] == "torch" and "tensorflow" not in record.versions
    assert record.versions["torch"] == torch.__version__
    assert provenance([cell], {cell: record})["Back end"] == ["PyTorch"]


def test_nothing_has_called_the_stand_in():
    assert sys.modules["tensorflow"] is None
    assert [call for call in stand_in.mock_calls if not call[0].endswith("__eq__")] == []
