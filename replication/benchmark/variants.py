"""From the models and the grid that a user gives, to estimators that any worker can build."""

import inspect
import io
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import cloudpickle
from sklearn.base import clone

from wordweft.datasets import catalogue
from wordweft.errors import UserError, unknown_name
from wordweft.models.induct.baselines.transductive import SGC, TextGCN
from wordweft.models.registry import MODELS, create
from wordweft.replication.benchmark.checksums import checksum, layer_config, listed
from wordweft.replication.benchmark.corpora import Protocol
from wordweft.replication.engine.cells import Attachment, Scale
from wordweft.replication.induct.tasks import BASELINES
from wordweft.replication.papers_rules import as_published
from wordweft.replication.thesis.experiments import CLASSIFIER_SETTINGS

Grid = Mapping[str, Any]

NAMED: dict[str, Callable[[], Any]] = {
    **{name: partial(create, name) for name in MODELS},
    # `cnn` is the thesis's, as it is for `train`.
    **{f"{name}-baseline" if name in MODELS else name: maker for name, maker in BASELINES.items()},
}
TRANSDUCTIVE = (TextGCN, SGC)

_ON_THE_CPU = {"wordweft", "sklearn", "numpy", "scipy", *sys.stdlib_module_names}
_DEFAULT_VECTORS = {
    "SentenceClassifier": "word2vec",
    "SentenceGraphBuilder": "word2vec",
    "TextINGClassifier": "glove",
}
_SEEDS = ("random_state", "seed")
_WITHOUT_KERAS = {"SGC", *(each.estimator for each in MODELS.values() if not each.needs_keras)}


@dataclass(frozen=True, eq=False)
class Variant:
    """One model with one combination of its grid's values."""

    model: str
    params: str
    attachment: Attachment
    resources: tuple[str, ...]
    tensorflow: bool
    may_use_gpu: bool
    takes_unlabeled: bool
    transductive: bool


def variants(models: Any, grid: Grid, scale: Scale, protocol: Protocol = "induct") -> list[Variant]:
    """A key of `grid` is a model's name, with a grid for it, or a parameter of every model that has it."""
    sources = _sources(models)
    shared = {key: values for key, values in grid.items() if not isinstance(values, Mapping)}
    for name in grid.keys() - shared.keys() - sources.keys():
        raise unknown_name("benchmarked model", name, sources)
    found: list[Variant] = []
    unused, valid = set(shared), set[str]()
    for name, source in sources.items():
        own = {} if name in shared else grid.get(name, {})
        rows: dict[object, Variant] = {}
        for settings in _combinations(shared | own):
            with _blaming(name):
                estimator, taken = build(source, settings, 0)
                named = any(source is each for each in NAMED.values())
                if named and (protocol, scale) == ("thesis", "paper") and fit_takes(estimator, "validation"):
                    estimator, taken = build(source, CLASSIFIER_SETTINGS[scale] | settings, 0)
                settable = _settable(source, estimator)
                for key in own.keys() - taken.keys():
                    raise _not_taken(key, f"{name} has no", settable)
                # A parameter that only other models have repeats this one's combinations.
                values = tuple(repr(v) if isinstance(v, str | int | float) else id(v) for v in taken.values())
                rows[values] = _variant(name, source, taken, estimator, scale)
            unused, valid = unused - taken.keys(), valid | settable
        if len({each.params for each in rows.values()}) < len(rows):
            raise UserError(f"Two values in the grid of {name} read the same. Make each a model with a name.")
        found += rows.values()
    if unused:
        raise _not_taken(min(unused), f"None of the models ({', '.join(sources)}) has the", valid)
    return found


def _sources(models: Any) -> dict[str, Any]:
    if not isinstance(models, Mapping):
        given = models if isinstance(models, list | tuple) else [models]
        models = {_name(each): each for each in given}
        if any(models[_name(each)] != each for each in given):
            raise UserError("Two of the models are of one class. Name them, in a dict from name to model.")
    if not models:
        raise UserError("There is no model to benchmark. Give one or more.")
    sources = {}
    for name, model in models.items():
        with _blaming(name):
            source = _find(model) if isinstance(model, str) else model
            sources[str(name)] = source if _is_maker(source) else clone(source, safe=False)
    return sources


def _parts(value: Any) -> list[Any]:
    """An estimator and all that it holds, such as a pipeline's steps and their parameters."""
    waiting, found = [value], {}
    while waiting:
        if id(part := waiting.pop()) not in found:
            found[id(part)] = part
            held = getattr(part, "__dict__", {}) if part is value or hasattr(part, "fit") else part
            waiting += (
                held.values() if isinstance(held, dict) else held if isinstance(held, list | tuple) else ()
            )
    return list(found.values())


def _conform(estimator: Any, settings: Mapping[str, Any], scale: Scale, papers: bool) -> dict[str, str]:
    """Give our estimators in it the defaults of our records. Returns the vectors, for its row to show."""
    kept, shown = {key.rpartition("__")[2] for key in settings}, {}
    for part in filter(_our_classes, _parts(estimator)):
        if papers:
            as_published(part, kept)
        default = next(filter(None, map(_DEFAULT_VECTORS.get, _our_classes(part))), None)
        if default and part.vectors is None and _reads_vectors(part):
            part.vectors = shown["vectors"] = catalogue.resolve(default, scale)
    return shown


def _reads_vectors(estimator: Any) -> bool:
    """An embedder or an encoder takes their place."""
    return not (getattr(estimator, "embedder", None) or getattr(estimator, "encoder", None))


def _vectors(estimator: Any) -> str | None:
    """The word vectors that it reads from the catalogue."""
    name = getattr(estimator, "vectors", None)
    return (
        name if isinstance(name, str) and name in catalogue.CATALOGUE and _reads_vectors(estimator) else None
    )


def _name(model: Any) -> str:
    return model if isinstance(model, str) else getattr(model, "__name__", type(model).__name__)


def _find(name: str) -> Any:
    if name in NAMED:
        return NAMED[name]
    module, colon, member = name.rpartition(":")
    if not colon:
        raise UserError(f"{unknown_name('model', name, NAMED)}\nFor your own, write package.module:name.")
    folder = Path.cwd()
    if module.endswith(".py"):
        folder, module = Path(module).absolute().parent, Path(module).stem
    if str(folder) not in sys.path:  # Last, so that nothing there hides a library. Workers inherit it.
        sys.path.append(str(folder))
    return resolve_name(f"{module}:{member}")


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"The model {name} cannot be set up: {type(error).__name__}: {cause}\n"
            "Give an estimator that can be cloned and pickled, or a function or class that makes one."
        ) from error


def _combinations(grid: Grid) -> Iterator[dict[str, Any]]:
    lists = {
        key: list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        for key, values in grid.items()
    }
    for key, values in lists.items():
        if not values:
            raise UserError(f"The grid has no value for {key}. Give one or more.")
        if _is_seed(key):
            raise UserError(f"Each run sets {key} to its own seed. Leave it out, and use --seeds.")
    return (dict(zip(lists, values, strict=True)) for values in product(*lists.values()))


def _not_taken(key: str, who: str, valid: Iterable[str]) -> UserError:
    choices = ", ".join(sorted(valid))
    return UserError(
        f"{who} parameter {key!r}. " + (f"Choose from: {choices}." if choices else "Leave it out.")
    )


def _is_maker(source: Any) -> bool:
    return isinstance(source, type) or (callable(source) and not hasattr(source, "fit"))


def _is_seed(key: str) -> bool:
    return key.rpartition("__")[2] in _SEEDS


def _arguments(source: Any) -> dict[str, Any]:
    """Those of a function or a class, with their defaults."""
    found = inspect.signature(source).parameters.values() if _is_maker(source) else ()
    return {
        each.name: each.default for each in found if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }


def _params(estimator: Any) -> dict[str, Any]:
    return estimator.get_params() if hasattr(estimator, "set_params") else {}


def _settable(source: Any, estimator: Any) -> set[str]:
    return {key for key in (*_arguments(source), *_params(estimator)) if not _is_seed(key)}


def _like(value: Any, default: Any) -> Any:
    """A copy. The command line has only lists, where scikit-learn may insist on a tuple."""
    if isinstance(value, list) and isinstance(default, tuple):
        return tuple(value)
    return clone(value, safe=False) if layer_config(value) is None else value


def build(source: Any, settings: Mapping[str, Any], seed: int) -> tuple[Any, dict[str, Any]]:
    """An unfitted estimator with this seed in every place for one, and those of the settings that it took."""
    arguments = _arguments(source)
    taken = {key: _like(value, arguments[key]) for key, value in settings.items() if key in arguments}
    seeds = dict.fromkeys(filter(_is_seed, arguments), seed)
    estimator = source(**taken, **seeds) if _is_maker(source) else clone(source, safe=False)
    if not (isinstance(estimator, TRANSDUCTIVE) or all(hasattr(estimator, m) for m in ("fit", "predict"))):
        raise TypeError(f"a {type(estimator).__name__} has no fit and predict")
    for key in sorted(settings.keys() - taken.keys()):  # So a step is replaced before its parameters are set.
        params = _params(estimator)
        places = [key] if key in params else [each for each in params if each.endswith(f"__{key}")]
        if len(places) > 1:
            raise UserError(f"The parameter {key!r} could be {' or '.join(places)}. Name one in full.")
        for place in places:
            estimator.set_params(**{place: _like(settings[key], params[place])})
            taken[key] = settings[key]
    return _seeded(estimator, seed), {key: settings[key] for key in settings if key in taken}


def _seeded(estimator: Any, seed: int) -> Any:
    if params := _params(estimator):
        estimator.set_params(**dict.fromkeys(filter(_is_seed, params), seed))
    else:
        for key in filter(partial(hasattr, estimator), _SEEDS):
            setattr(estimator, key, seed)
    return estimator


def fit_takes(estimator: Any, argument: str) -> bool:
    return hasattr(estimator, "fit") and argument in inspect.signature(estimator.fit).parameters


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Keras's own pickle of a layer opens only where its class has been registered."""
        if (config := layer_config(value)) is not None and not value.weights:
            return type(value).from_config, (config | {"name": value.name},)
        return super().reducer_override(value)


def _variant(name: str, source: Any, settings: dict[str, Any], estimator: Any, scale: Scale) -> Variant:
    _Pickler(pickled := io.BytesIO()).dump((source, settings, scale))
    shown = listed(_conform(estimator, settings, scale, papers=False) | settings)
    parts, params = _parts(estimator), _params(estimator) or getattr(estimator, "__dict__", {})
    ours = list(filter(_our_classes, parts))
    # What a user's own code runs on is not known, so it gets a GPU, and the back end if that is loaded.
    packages = {(getattr(part, "__module__", None) or "builtins").partition(".")[0] for part in parts}
    unknown = not packages <= _ON_THE_CPU
    tensorflow = (unknown and "keras" in sys.modules) or any(
        _WITHOUT_KERAS.isdisjoint(_our_classes(part)) for part in ours
    )
    digest = checksum({**params, **settings, "": type(estimator)}, [*parts, *settings.values()])
    return Variant(
        name,
        shown,
        Attachment(digest, pickled.getvalue()),
        tuple(dict.fromkeys(filter(None, map(_vectors, ours)))),
        tensorflow,
        tensorflow or unknown,
        fit_takes(estimator, "unlabeled"),
        isinstance(estimator, TRANSDUCTIVE) or fit_takes(estimator, "test_texts"),
    )


def _our_classes(value: object) -> list[str]:
    return [each.__name__ for each in type(value).__mro__ if each.__module__.startswith("wordweft.models.")]


def unpacked(attachment: Attachment, seed: int, papers: bool = False) -> Any:
    """In a worker, the estimator of a `Variant`. With `papers`, for one of the papers' corpora."""
    source, settings, scale = pickle.loads(attachment.content)
    _conform(estimator := build(source, settings, seed)[0], settings, scale, papers)
    return estimator
