"""From the models and the grid that a user gives, to estimators that any worker can build."""

import inspect
import io
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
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
from wordweft.replication.benchmark.checksums import Checksum, layer_config, named_files, package_checksum
from wordweft.replication.benchmark.corpora import Protocol
from wordweft.replication.engine.cells import Attachment, Scale
from wordweft.replication.induct.tasks import BASELINES
from wordweft.replication.thesis.experiments import CLASSIFIER_SETTINGS

Grid = Mapping[str, Any]

NAMED: dict[str, Callable[[], Any]] = {
    **{name: partial(create, name) for name in MODELS},
    # `cnn` is the thesis's, as it is for `train`.
    **{f"{name}-baseline" if name in MODELS else name: maker for name, maker in BASELINES.items()},
}
TRANSDUCTIVE = (TextGCN, SGC)

_PLAIN = str | int | float
_SEEDS = ("random_state", "seed")
_WITHOUT_KERAS = {"SGC", *(each.estimator for each in MODELS.values() if not each.needs_keras)}


@dataclass(frozen=True, eq=False)
class Variant:
    """One model with one combination of its grid's values: a row of the table."""

    model: str
    params: str
    attachment: Attachment
    resources: tuple[str, ...]
    tensorflow: bool
    may_use_gpu: bool
    takes_unlabeled: bool


def variants(models: Any, grid: Grid, scale: Scale, protocol: Protocol = "induct") -> list[Variant]:
    """A key of `grid` is a model's name, with a grid for it, or a parameter of every model that has it."""
    sources = _sources(models)
    shared = {key: values for key, values in grid.items() if not isinstance(values, Mapping)}
    for name in grid.keys() - shared.keys() - sources.keys():
        raise unknown_name("benchmarked model", name, sources)
    found: list[Variant] = []
    unused, valid, known = set(shared), set[str](), dict[str, str]()
    for name, source in sources.items():
        own = {} if name in shared else grid.get(name, {})
        rows: dict[str, Variant] = {}
        for settings in _combinations(shared | own):
            with _blaming(name):
                estimator, taken = build(source, settings, 0)
                if ours := _as_committed(source, estimator, scale, protocol):
                    estimator, taken = build(source, ours | settings, 0)
                settable = _settable(source, estimator)
                for key in own.keys() - taken.keys():
                    raise _not_taken(key, f"{name} has no", settable)
                variant = _variant(name, source, taken, estimator, known)
            rows.setdefault(variant.attachment.checksum, variant)
            unused, valid = unused - taken.keys(), valid | settable
        if len({each.params for each in rows.values()}) < len(rows):
            raise UserError(f"Two values in the grid of {name} read the same. Make each a model with a name.")
        found += rows.values()
    if unused:
        raise _not_taken(min(unused), f"None of the models ({', '.join(sources)}) has the", valid)
    return found


def _sources(models: Any) -> dict[str, Any]:
    if not isinstance(models, Mapping):
        listed = models if isinstance(models, list | tuple) else [models]
        models = {_name(each): each for each in listed}
        if any(models[_name(each)] != each for each in listed):
            raise UserError("Two of the models are of one class. Name them, in a dict from name to model.")
    if not models:
        raise UserError("There is no model to benchmark. Give one or more.")
    sources = {}
    for name, model in models.items():
        with _blaming(name):
            source = _find(model) if isinstance(model, str) else model
            sources[str(name)] = source if _is_maker(source) else clone(source, safe=False)
    return sources


def _as_committed(source: Any, estimator: Any, scale: Scale, protocol: Protocol) -> dict[str, Any]:
    """The settings that make one of our models comparable with our records. Its row shows them."""
    named, vectors = any(source is each for each in NAMED.values()), _vectors(estimator)
    ours = named or (protocol == "thesis" and _our_classes(estimator))
    wider = named and (protocol, scale) == ("thesis", "paper") and fit_takes(estimator, "validation")
    settings = CLASSIFIER_SETTINGS[scale] if wider else {}
    return ({"vectors": catalogue.resolve(vectors, scale)} if vectors and ours else {}) | settings


def _vectors(estimator: Any) -> str | None:
    """The word vectors that it reads from the catalogue."""
    name = getattr(estimator, "vectors", None)
    replaced = getattr(estimator, "embedder", None) or getattr(estimator, "encoder", None)
    return name if isinstance(name, str) and name in catalogue.CATALOGUE and not replaced else None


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


def _state(estimator: Any) -> dict[str, Any]:
    return {**getattr(estimator, "__dict__", {}), **_params(estimator), "": estimator}


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Keras's own pickle of a layer opens only where its class has been registered."""
        if (config := layer_config(value)) is not None and not value.weights:
            return type(value).from_config, (config | {"name": value.name},)
        return super().reducer_override(value)


def _variant(
    name: str, source: Any, settings: dict[str, Any], estimator: Any, known: dict[str, str]
) -> Variant:
    values = list((_params(estimator) or getattr(estimator, "__dict__", {})).values())
    checksum, made = Checksum(known), {}
    _Pickler(pickled := io.BytesIO()).dump((source, settings))
    if _is_maker(source):  # It may read a file. What differs from call to call is chance.
        made = checksum.shared(_state(estimator), _state(_seeded(build(source, settings, 1)[0], 0)))
    plain = {key: repr(each) for key, each in made.items() if isinstance(each, _PLAIN) and not _is_seed(key)}
    digest = checksum.of(source, settings, made, named_files([*values, *settings.values()]))
    ours = [part for part in (estimator, *values) if _our_classes(part)]
    tensorflow = not {"tensorflow", "keras"}.isdisjoint(checksum.packages) or any(
        _WITHOUT_KERAS.isdisjoint(_our_classes(part)) for part in ours
    )
    return Variant(
        name,
        _listed(settings),
        Attachment(digest, pickle.dumps((checksum.editable, plain, pickled.getvalue()))),
        tuple(dict.fromkeys(filter(None, map(_vectors, ours)))),
        tensorflow,
        tensorflow or not {"torch", "jax"}.isdisjoint(checksum.packages),
        fit_takes(estimator, "unlabeled"),
    )


def _our_classes(value: object) -> list[str]:
    return [each.__name__ for each in type(value).__mro__ if each.__module__.startswith("wordweft.models.")]


def _listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={_spelt(value)}" for key, value in settings.items())


def _spelt(value: Any) -> str:
    if (config := layer_config(value)) is not None:
        plain = {key: each for key, each in config.items() if isinstance(each, _PLAIN) and key != "trainable"}
        return f"{type(value).__name__}({_listed(plain)})"
    text = Path(value).name if isinstance(value, os.PathLike) else getattr(value, "__name__", str(value))
    return re.sub(r" at 0x\w+", "", " ".join(text.split()))


_as_imported = cache(package_checksum)


def unpacked(attachment: Attachment, seed: int) -> Any:
    """In a worker, the estimator of a `Variant`."""
    packages, plain, pickled = pickle.loads(attachment.content)
    for package, checksum in packages.items():
        if _as_imported(package) != checksum:
            raise UserError(
                f"The module {package} has changed since the benchmark began, or is not the same on this "
                "node. Run the benchmark again, with the same files everywhere."
            )
    source, settings = pickle.loads(pickled)
    state = _state(estimator := build(source, settings, seed)[0])
    if changed := [key for key, value in plain.items() if repr(state.get(key)) != value]:
        raise UserError(f"The model's {changed[0]} has changed since the benchmark began. Run it again.")
    return estimator
