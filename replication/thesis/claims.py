"""The thesis's claims, tested against our records.

A lead in accuracy can be luck in two ways: in the validation rows, and in the training runs. It gets a paired
t test for each, and the larger p stands. Tests are two-sided at the 5% level.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from statistics import fmean

import numpy as np

from wordweft.datasets.catalogue import resolve
from wordweft.replication.engine.cells import Cell, Scale
from wordweft.replication.engine.claims import Finding, judge, required, resting_on
from wordweft.replication.engine.records import Record, Records
from wordweft.replication.engine.significance import Lead, all_ahead, paired, welch
from wordweft.replication.engine.targets import Claim
from wordweft.replication.thesis.ablation import ROWS
from wordweft.replication.thesis.charts import WITH_ARMA, WITHOUT_ARMA
from wordweft.replication.thesis.experiments import (
    CONTROLLED,
    CORPORA,
    EMBEDDERS,
    EMBEDDINGS,
    SENTENCE_MEAN,
    STRUCTURES,
    UNTRAINED,
    ablation,
    classifier,
    cosines,
    repeats,
)

Runs = Sequence[Record]

_GRAPH = [name for name in STRUCTURES if "ARMA" in name]
_SEQUENTIAL = [name for name in STRUCTURES if "ARMA" not in name]


class _Evidence:
    def __init__(self, records: Records, scale: Scale) -> None:
        self._records, self.scale = records, scale

    def runs(self, cells: Sequence[Cell]) -> list[Record]:
        return required(self._records, cells)

    def column(self, corpus: str, structure: str) -> list[Record]:
        return self._grid(corpus, EMBEDDINGS, [structure])

    def row(self, corpus: str, embedding: str) -> list[Record]:
        return self._grid(corpus, [embedding], STRUCTURES)

    def _grid(self, corpus: str, embeddings: Iterable[str], structures: Iterable[str]) -> list[Record]:
        pairs = product(embeddings, structures)
        return self.runs([cell for pair in pairs for cell in repeats(corpus, *pair, self.scale)])

    def title(self, corpus: str) -> str:
        used = classifier(corpus, "Word2Vec", "CNNs", self.scale).corpus
        return CORPORA[corpus] + ("" if used == corpus else " (stand-in)")


def _best(runs: Runs) -> list[float]:
    return [run.metrics["best_accuracy"] for run in runs]


def _right_by_row(runs: Runs) -> list[float]:
    bits = [
        np.unpackbits(np.frombuffer(bytes.fromhex(run.details["validation_right"]), np.uint8)) for run in runs
    ]
    return np.mean(bits, axis=0)[: runs[0].sizes["validation"]].tolist()


def lead(ours: Sequence[Runs], theirs: Runs) -> Lead:
    """The lead of the mean of one or more lists of runs over another, each in the same order."""
    over_runs = paired(np.mean([_best(runs) for runs in ours], axis=0).tolist(), _best(theirs))
    over_rows = paired(_right_by_row([run for runs in ours for run in runs]), _right_by_row(theirs))
    return Lead(over_runs.difference, max(over_runs.p, over_rows.p))


def _graphs_win(evidence: _Evidence) -> Finding:
    leads, lines = [], []
    for corpus in ("emotion", "disaster"):
        columns = {name: evidence.column(corpus, name) for name in STRUCTURES}
        means = {name: fmean(_best(runs)) for name, runs in columns.items()}
        graph, sequential = (max(names, key=means.__getitem__) for names in (_GRAPH, _SEQUENTIAL))
        leads.append(lead([columns[graph]], columns[sequential]))
        lines.append(f"{evidence.title(corpus)}: {graph} is {leads[-1]} against {sequential}")
    return all_ahead(leads), ["The best of each kind, by its mean over the five embeddings", *lines]


def _best_on_emotion(evidence: _Evidence) -> Finding:
    ours = "ARMAConv+Bi-LSTMs"
    leads = {
        name: lead([evidence.column("emotion", ours)], evidence.column("emotion", name))
        for name in STRUCTURES
        if name != ours
    }
    return all_ahead(leads.values()), [f"Against {name}: {each}" for name, each in leads.items()]


def _best_embeddings(evidence: _Evidence) -> Finding:
    ours = [evidence.row("disaster", name) for name in WITH_ARMA]
    leads = {name: lead(ours, evidence.row("disaster", name)) for name in WITHOUT_ARMA}
    lines = [f"Against {name}: {each}" for name, each in leads.items()]
    finding = all_ahead(leads.values()), ["The mean of the two, over the five structures", *lines]
    return resting_on(resolve("wikipedia", evidence.scale), finding)


def _steadiest(evidence: _Evidence) -> Finding:
    columns = {name: [run.metrics for run in evidence.column("imdb", name)] for name in STRUCTURES}
    falls = {
        name: [run["best_accuracy"] - run["last_accuracy"] for run in runs] for name, runs in columns.items()
    }
    leads = {name: paired(fall, falls["Bi-LSTMs"]) for name, fall in falls.items() if name != "Bi-LSTMs"}
    lines = [f"{evidence.title('imdb')}: the fall from the best epoch to the last, paired by embedding"]
    for name, runs in columns.items():
        last = fmean(run["last_accuracy"] for run in runs)
        against = f", which is {leads[name]} against Bi-LSTMs" if name in leads else ""
        lines.append(
            f"{name} ends at {100 * last:.1f} after a fall of {100 * fmean(falls[name]):.1f}{against}"
        )
    return resting_on(resolve("imdb", evidence.scale), (all_ahead(leads.values()), lines))


def _senses(evidence: _Evidence) -> Finding:
    leads, lines, scale = [], [], evidence.scale
    for name in EMBEDDERS:
        cells = [cosines(name, scale), cosines(name, scale, percent=0), cosines(SENTENCE_MEAN, scale)]
        run, *controls = evidence.runs(cells)
        by_word, untrained, mean = (list(each.details["ranked_right"].values()) for each in (run, *controls))
        leads.append(welch(by_word, [0.5]))
        lines.append(
            f"{name}: bank has a cosine of {run.metrics['bank1-bank3']:.3f} in one sense and "
            f"{run.metrics['bank1-bank2']:.3f} across two. Over {len(by_word)} words, "
            f"{fmean(by_word):.0%} of the comparisons are ranked right, {leads[-1]} against chance, "
            f"{paired(by_word, untrained)} against itself untrained, and {paired(by_word, mean)} against "
            f"{SENTENCE_MEAN}"
        )
    lines.append("The sentences beyond the thesis's are model-written and model-labelled")
    return resting_on(resolve("wikipedia", evidence.scale), (all_ahead(leads), lines))


def _training_helps(evidence: _Evidence) -> Finding:
    trained = [evidence.row("emotion", CONTROLLED)]
    leads = {name: lead(trained, evidence.row("emotion", name)) for name in (UNTRAINED, "Word2Vec")}
    lines = [f"Against {name}: {each}" for name, each in leads.items()]
    method = f"{CONTROLLED}, over the five structures. The runs share one trained and one untrained embedder"
    finding = all_ahead(leads.values()), [method, *lines]
    return resting_on(resolve("wikipedia", evidence.scale), finding)


def _parse_helps(evidence: _Evidence) -> Finding:
    leads, lines = [], []
    for corpus, structure in ROWS:
        both, adjacent, none = (
            evidence.runs(ablation(corpus, structure, edges, evidence.scale))
            for edges in ("both", "adjacent", "none")
        )
        leads.append(lead([both], adjacent))
        lines.append(
            f"{evidence.title(corpus)}, {structure}: both kinds of edge are {leads[-1]} against adjacent "
            f"words only, and {lead([both], none)} against no edges"
        )
    return all_ahead(leads), lines


_CLAIMS: dict[str, Callable[[_Evidence], Finding]] = {
    "Graph structures beat sequential ones on emotion and disaster tweets": _graphs_win,
    "ARMAConv+Bi-LSTMs is the best structure on emotion": _best_on_emotion,
    "The embeddings that use ARMAConv are the best on disaster tweets": _best_embeddings,
    "Bi-LSTMs are the steadiest structure on IMDB genres": _steadiest,
}
# The thesis tries one word, on which one embedder fails, and says only that a gain "may be" the parse's.
_OUR_CLAIMS: dict[str, Callable[[_Evidence], Finding]] = {
    "The embedders tell the senses of a word such as “bank” apart": _senses,
    "On emotion, a trained embedder beats both an untrained one and Word2Vec": _training_helps,
    "The dependency parse is what helps": _parse_helps,
}


def claims(records: Records, scale: Scale) -> list[Claim]:
    evidence = _Evidence(records, scale)
    return judge(_CLAIMS, evidence) + judge(_OUR_CLAIMS, evidence, ours=True)
