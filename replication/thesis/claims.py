"""The thesis's claims, tested against our records.

A lead in accuracy can be luck in two ways: in the validation rows, and in the training runs. It gets a paired
t test for each, and the larger p stands. Tests are two-sided at the 5% level.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product
from statistics import fmean

import numpy as np

from wordweft.datasets.catalogue import resolve
from wordweft.replication.engine.cells import Cell, Scale
from wordweft.replication.engine.claims import Finding, across, judge, marked, required, resting_on
from wordweft.replication.engine.records import Record, Records
from wordweft.replication.engine.significance import Lead, all_ahead, also_over_rows, paired
from wordweft.replication.engine.targets import Claim
from wordweft.replication.thesis import ablation, experiments, future_work, splits
from wordweft.replication.thesis.charts import WITH_ARMA, WITHOUT_ARMA
from wordweft.replication.thesis.experiments import CORPORA, EMBEDDERS, EMBEDDINGS, STRUCTURES, cosines

Runs = Sequence[Record]
_HYBRID = "ARMAConv+Bi-LSTMs"


@dataclass(frozen=True)
class _Evidence:
    records: Records
    scale: Scale

    def runs(self, cells: Iterable[Cell]) -> list[Record]:
        return required(self.records, cells)

    def column(self, corpus: str, structure: str) -> list[Record]:
        return self._grid(corpus, EMBEDDINGS, [structure])

    def row(self, corpus: str, embedding: str) -> list[Record]:
        return self._grid(corpus, [embedding], STRUCTURES)

    def _grid(self, corpus: str, embeddings: Iterable[str], structures: Iterable[str]) -> list[Record]:
        pairs = product(embeddings, structures)
        return self.runs(cell for pair in pairs for cell in experiments.repeats(corpus, *pair, self.scale))

    def on(self, corpus: str, method: str, leads: Mapping[str, Lead]) -> Finding:
        """A finding that rests on this corpus, from leads by rival."""
        lines = [method, *(f"Against {name}: {each}" for name, each in leads.items())]
        return resting_on(resolve(corpus, self.scale), (all_ahead(leads.values()), lines))


def _metric(runs: Runs, name: str = "best_accuracy") -> list[float]:
    return [run.metrics[name] for run in runs]


def lead(ours: Sequence[Runs], theirs: Runs) -> Lead:
    """The lead of the mean of one or more lists of runs over another, each in the same order."""
    over_runs = paired(np.mean([_metric(runs) for runs in ours], axis=0).tolist(), _metric(theirs))
    counts = len(ours) * len(theirs), len(theirs)
    return also_over_rows(replace(over_runs, counts=counts), [*chain(*ours)], theirs, "validation")


def _graphs_win(evidence: _Evidence) -> Finding:
    leads, lines = {}, ["The best of each kind, by its mean over the five embeddings"]
    for corpus in ("emotion", "disaster"):
        columns = {name: evidence.column(corpus, name) for name in STRUCTURES}
        ranked = sorted(columns, key=lambda name: -fmean(_metric(columns[name])))
        graph, plain = (next(name for name in ranked if ("ARMA" in name) == kind) for kind in (True, False))
        leads[corpus] = lead([columns[graph]], columns[plain])
        lines.append(f"{CORPORA[corpus]}, on the tables' split, {graph} against {plain}: {leads[corpus]}")
    ours, theirs = (
        [fmean(_metric(evidence.runs(splits.runs(name, split, evidence.scale)))) for split in splits.SPLITS]
        for name in splits.COMPARED
    )
    over_splits = paired(ours, theirs, "split")
    lines.append(
        f"The thesis's split of the tweets is unknown, so this test decides for them. With two runs on each "
        f"split, {' against '.join(splits.COMPARED)}: {over_splits}"
    )
    return all_ahead([leads["emotion"], over_splits]), lines


def _best_on_emotion(evidence: _Evidence) -> Finding:
    ours = [evidence.column("emotion", _HYBRID)]
    leads = {name: lead(ours, evidence.column("emotion", name)) for name in STRUCTURES if name != _HYBRID}
    return evidence.on("emotion", "Over the five embeddings", leads)


def _graph_beats_cnn(evidence: _Evidence) -> Finding:
    rival = "CNNs+Bi-LSTMs"
    leads = {c: {rival: lead([evidence.column(c, _HYBRID)], evidence.column(c, rival))} for c in CORPORA}
    return across(leads, evidence.scale, CORPORA)


def _embeddings(corpus: str, better: Sequence[str], rivals: Iterable[str]) -> Callable[[_Evidence], Finding]:
    def test(evidence: _Evidence) -> Finding:
        ours = [evidence.row(corpus, name) for name in better]
        leads = {name: lead(ours, evidence.row(corpus, name)) for name in rivals}
        method = f"{' and '.join(better)}, over the five structures. Each embedder is trained once"
        return evidence.on("imdb" if corpus == "imdb" else "wikipedia", method, leads)

    return test


def _ends_highest(evidence: _Evidence, best: str, runs: Mapping[str, Runs]) -> Finding:
    last = {name: _metric(each, "last_accuracy") for name, each in runs.items()}
    leads = {name: paired(last[best], last[name]) for name in last if name != best}
    return evidence.on("imdb", "Accuracy after the last epoch", leads)


def _steadiest(evidence: _Evidence) -> Finding:
    changes = {
        name: [run.metrics["last_accuracy"] - run.metrics["best_accuracy"] for run in runs]
        for name, runs in ((name, evidence.column("imdb", name)) for name in STRUCTURES)
    }
    leads = {name: paired(changes["Bi-LSTMs"], changes[name]) for name in changes if name != "Bi-LSTMs"}
    return evidence.on("imdb", "The change from the best epoch to the last, paired by embedding", leads)


def _nearer(evidence: _Evidence, names: Iterable[str], near: str, far: str) -> dict[str, tuple[bool, str]]:
    """By embedding, whether one pair of words has the higher cosine, and a line that says so."""
    found = {name: evidence.runs([cosines(name, evidence.scale)])[0].metrics for name in names}
    return {name: (c[near] > c[far], f"{c[near]:.3f} against {c[far]:.3f}") for name, c in found.items()}


def _school(evidence: _Evidence) -> Finding:
    found = _nearer(evidence, ("Word2Vec", *EMBEDDERS), "school4-universities5", "district4-universities5")
    titles = {
        name: marked("wikipedia", evidence.scale, name) if name in EMBEDDERS else name for name in found
    }
    held = all(nearer for name, (nearer, _) in found.items() if titles[name] == name)
    lines = [f"{titles[name]}: {line}" for name, (_, line) in found.items()]
    return "held" if held else "not held", ["Single cosines, so there is no test", *lines]


def _bank(evidence: _Evidence) -> Finding:
    found = _nearer(evidence, ("ELMo-Like Baseline", "ARMAConv"), "bank1-bank3", "bank1-bank2")
    lines = [f"{name}, in one sense and across two: {line}" for name, (_, line) in found.items()]
    held = all(nearer for nearer, _ in found.values())
    return resting_on(resolve("wikipedia", evidence.scale), ("held" if held else "not held", lines))


def _senses(evidence: _Evidence) -> Finding:
    leads, lines, scale, mean = [], [], evidence.scale, experiments.SENTENCE_MEAN
    for name in EMBEDDERS:
        found = evidence.runs([cosines(name, scale), cosines(name, scale, percent=0), cosines(mean, scale)])
        ours, untrained, averaged = (list(each.details["ranked_right"].values()) for each in found)
        rivals = {"chance": [0.5] * len(ours), "itself untrained": untrained, mean: averaged}
        over = {rival: paired(ours, theirs, "word") for rival, theirs in rivals.items()}
        leads.append(over["chance"])
        lines += [f"{name}, against {rival}: {each}" for rival, each in over.items()]
    method = "The share of comparisons ranked right, on model-written and model-labelled sentences"
    return resting_on(resolve("wikipedia", scale), (all_ahead(leads), [method, *lines]))


def _parse_helps(evidence: _Evidence) -> Finding:
    leads, lines = [], ["Both kinds of edge, with Word2Vec. The leads over adjacent words decide"]
    for corpus, structure in ablation.ROWS:
        both, adjacent, none = (
            evidence.runs(experiments.ablation(corpus, structure, edges, evidence.scale))
            for edges in ("both", "adjacent", "none")
        )
        leads.append(lead([both], adjacent))
        lines.append(f"{CORPORA[corpus]}, {structure}, against adjacent words only: {leads[-1]}")
        lines.append(f"{CORPORA[corpus]}, {structure}, against no edges: {lead([both], none)}")
    return all_ahead(leads), lines


def _next_step(layer: str, rival: str, *nodes: str) -> Callable[[_Evidence], Finding]:
    def test(evidence: _Evidence) -> Finding:
        # Bi-LSTMs do as well with no edges at all, so they would hide what a graph layer is worth.
        leads, lines = [], [f"Against {rival}. The rows without Bi-LSTMs decide"]
        for bilstm, corpus, vectors in product((False, True), future_work.THESIS_BEST, nodes):
            rows = [future_work.Row(vectors, name, bilstm) for name in (layer, rival)]
            ours, theirs = (evidence.runs(future_work.runs(corpus, row, evidence.scale)) for row in rows)
            found = lead([ours], theirs)
            leads += [] if bilstm else [found]
            lines.append(f"{CORPORA[corpus]}, {rows[0]}: {found}")
        return all_ahead(leads), lines

    return test


_STATIC = list(experiments.STATIC)
_CLAIMS: dict[str, Callable[[_Evidence], Finding]] = {
    "Graph structures beat sequential ones on emotion and disaster tweets": _graphs_win,
    "ARMAConv+Bi-LSTMs is the best structure on emotion": _best_on_emotion,
    "ARMAConv before a Bi-LSTM beats a CNN before one": _graph_beats_cnn,
    "The static embeddings beat the trained ones on emotion": _embeddings("emotion", _STATIC, EMBEDDERS),
    "They are the best on IMDB genres": _embeddings("imdb", _STATIC, EMBEDDERS),
    "The ARMAConv embeddings are the best on disaster tweets": _embeddings(
        "disaster", WITH_ARMA, WITHOUT_ARMA
    ),
    "Bi-LSTMs are the steadiest structure on IMDB genres": _steadiest,
    "Bi-LSTMs end highest on IMDB genres": lambda e: _ends_highest(
        e, "Bi-LSTMs", {name: e.column("imdb", name) for name in STRUCTURES}
    ),
    "The ARMAConv embedding ends highest on IMDB genres": lambda e: _ends_highest(
        e, "ARMAConv", {name: e.row("imdb", name) for name in EMBEDDINGS}
    ),
    "“School” is nearer “universities” than “district” is": _school,
    "The ELMo-like and ARMAConv embedders put the two river banks nearest": _bank,
}
# The thesis tries one word, on which one embedder fails, and says only that a gain "may be" the parse's.
_OUR_CLAIMS: dict[str, Callable[[_Evidence], Finding]] = {
    "The embedders tell the senses of a word such as “bank” apart": _senses,
    "On emotion, a trained embedder beats both an untrained one and Word2Vec": _embeddings(
        "emotion", [experiments.CONTROLLED], (experiments.UNTRAINED, "Word2Vec")
    ),
    "The dependency parse is what helps": _parse_helps,
    "The types of the arcs help": _next_step("typed edges", "ARMAConv", "Word2Vec", "MiniLM"),
    "Attention over the graph helps": _next_step("GAT", "ARMAConv", "Word2Vec", "MiniLM"),
    "The parse helps a contextual encoder": _next_step("ARMAConv", "ARMAConv with no parse", "MiniLM"),
}


def claims(records: Records, scale: Scale) -> list[Claim]:
    return judge(_CLAIMS, _OUR_CLAIMS, _Evidence(records, scale))
