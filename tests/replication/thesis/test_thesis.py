"""The thesis's cells, and its claims and figures on made-up records. CI runs the tasks at smoke scale."""

import re
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from wordweft.datasets.corpora import Corpus, Split
from wordweft.models.thesis.cleaning import clean
from wordweft.replication.discovery import discover
from wordweft.replication.engine.targets import Figure, ResultTable
from wordweft.replication.report.scores import published_values
from wordweft.replication.thesis import charts, experiments, inspections, sense_pairs, senses, splits, tasks
from wordweft.replication.thesis.claims import claims, lead
from wordweft.replication.thesis.experiments import (
    CORPORA,
    EMBEDDERS,
    EMBEDDINGS,
    STRUCTURES,
    UNTRAINED,
    classifier,
    repeats,
)

TARGETS = {target.name: target for target in discover(["thesis"])}
ROWS = 2_000


def test_every_published_value_has_an_entry_and_every_figure_a_script():
    tables = [
        target for target in TARGETS.values() if isinstance(target, ResultTable) and "table" in target.name
    ]
    ours = [(table.name, entry.row, entry.column) for table in tables for entry in table.entries("cpu")]
    assert sorted(ours) == sorted(key for key in published_values() if key[0].startswith("thesis"))
    assert len(ours) == 166
    assert sum(isinstance(target, Figure) and "figure" in name for name, target in TARGETS.items()) == 13


@pytest.mark.parametrize("scale", ["cpu", "paper"])
def test_the_six_tables_rest_on_175_full_runs_and_three_equal_embedders(scale):
    cells = {cell for number in range(1, 7) for cell in TARGETS[f"thesis/table4.{number}"].cells(scale)}
    assert len(cells) == (3 + 3 + 1) * 25  # The seeds of emotion, disaster tweets and IMDB.
    assert {cell.params["epochs"] for cell in cells} == {50}
    trained = list({needed for cell in cells for needed in cell.needs})
    assert len(trained) == 3
    assert all((cell.params, cell.seed) == (trained[0].params, trained[0].seed) for cell in trained)
    assert {bool(cell.stand_ins) for cell in cells} == {scale == "cpu"}
    ablation = set(TARGETS["thesis/ablation"].cells(scale))
    assert (len(ablation), len(ablation & cells)) == (48, 12)


@pytest.mark.parametrize("scale", ["cpu", "paper"])
def test_the_control_differs_from_the_trained_embedder_only_in_its_steps(scale):
    cells = TARGETS["thesis/control"].cells(scale)
    untrained, trained = dict.fromkeys(needed for cell in cells for needed in cell.needs)
    assert untrained.describe() == trained.describe() | {"params": {**trained.params, "steps": 0}}
    assert len(set(cells) - set(TARGETS["thesis/table4.1"].cells(scale))) == 15


def test_an_untrained_embedder_is_kept_and_a_classifier_reads_it():
    untrained = replace(experiments.embedder("ARMAConv+ELMo", "smoke", percent=0), model="elmo")  # No parser.
    outcome, artifact = tasks.train_embedder(untrained)
    metrics, untrained = outcome.metrics, replace(untrained, artifact=artifact)
    assert metrics["steps"] == 0
    assert metrics["perplexity"] == pytest.approx(metrics["unigram_perplexity"], rel=0.1)
    reader = replace(classifier("emotion", "Word2Vec", "CNNs", "smoke"), resources=(), needs=(untrained,))
    assert len(tasks.classify(reader).history["validation_accuracy"]) == 2


def test_the_error_of_the_senses_is_over_the_words():
    record = SimpleNamespace(details={"ranked_right": {"a": 0.2, "b": 0.2, "c": 0.2, "d": 1.0}})
    assert senses.standard_error(record) == pytest.approx(0.2)  # A deviation of 0.4, over the root of four.


def test_an_amount_of_text_is_that_share_of_one_pass():
    row = [entry for entry in TARGETS["thesis/amount"].entries("cpu") if entry.row == "Perplexity, ARMAConv"]
    assert [entry.cells[0].params["steps"] for entry in row] == [0, 271, 814, 2_712, 8_135, 54_236]
    assert {entry.cells[0].params["sentences"] for entry in row} == {None}  # One vocabulary for all.
    assert row[-1].cells[0] in TARGETS["thesis/embedders"].cells("cpu")


def test_smoke_covers_every_structure_embedder_and_kind_of_edge_in_few_runs():
    cells = {cell for target in TARGETS.values() for cell in target.cells("smoke")}
    runs = [cell for cell in cells if cell.task.endswith(":classify")]
    assert {cell.model for cell in runs} == set(STRUCTURES.values())
    assert {needed.model for cell in runs for needed in cell.needs} == set(EMBEDDERS.values())
    assert {cell.params.get("edges") for cell in runs} == {None, "typed", *experiments.EDGES.values()}
    assert len(runs) <= 12
    assert sorted(cell.params["steps"] for cell in cells if cell.has_artifact) == [0, 3, 3, 3]


def test_each_sense_sentence_uses_its_word_once():
    for word in sense_pairs.SENTENCES:
        pairs = sense_pairs.pairs(word)
        assert [pair.same_sense for pair in pairs].count(True) == 2
        assert all(clean(text).split().count(word) == 1 for pair in pairs for text in pair[:2])


def test_senses_are_ranked_right_by_an_oracle_and_at_chance_by_static_vectors():
    money = sense_pairs.SENTENCES["bank"]["money"]
    oracle = inspections._senses("bank", lambda word, text: np.eye(2)[int(text in money)])
    assert oracle == {"same_sense": 1, "different_sense": 0, "ranked_right": 1}
    assert inspections._senses("bank", lambda word, text: np.ones(2))["ranked_right"] == 0.5


def test_the_mean_of_a_words_context_leaves_the_word_out():
    rows = np.array([[1], [2], [4], [9]], np.float32)
    assert inspections._with_context(rows, 1).tolist() == [[1, 2], [2, 2.5], [4, 5.5], [9, 4]]
    np.testing.assert_allclose(inspections._with_context(rows, 100)[:, 1], [5, 14 / 3, 4, 7 / 3])


def run(right, last=None):
    metrics = {"best_accuracy": right.mean(), "last_accuracy": right.mean() if last is None else last}
    return SimpleNamespace(
        stand_ins=(),
        metrics=metrics,
        sizes={"validation": len(right)},
        history={"validation_accuracy": [0.3, *metrics.values()]},
        details={"validation_right": np.packbits(right).tobytes().hex()},
    )


def grid(accuracy, fall=lambda structure: 0.0):
    rng = np.random.default_rng(0)
    records, difficulty = {}, rng.random(ROWS)
    for corpus, embedding, structure in product(CORPORA, (*EMBEDDINGS, UNTRAINED), STRUCTURES):
        right = difficulty < accuracy(embedding, structure)
        for cell in repeats(corpus, embedding, structure, "cpu"):
            records[cell] = run(right, right.mean() - fall(structure) - rng.uniform(0, 0.01))
    for structure, split in product(splits.COMPARED, splits.SPLITS[1:]):
        right = rng.random(ROWS) < accuracy("Word2Vec", structure)
        records |= dict.fromkeys(splits.runs(structure, split, "cpu"), run(right))
    return records


def claim(records, start):
    (found,) = (each for each in claims(records, "cpu") if each.statement.startswith(start))
    return found


@pytest.mark.parametrize(("sign", "finding"), [(1, "held"), (-1, "not held"), (0, "unclear")])
def test_the_claims_follow_the_records(sign, finding):
    def accuracy(embedding, structure):
        return 0.7 + 0.06 * sign * (
            ("ARMA" in embedding) + ("ARMA" in structure) + ("ARMAConv+" in structure)
        )

    records = grid(accuracy, lambda structure: 0.2 - 0.2 * sign * (structure == "Bi-LSTMs"))
    for start in ("Graph structures", "ARMAConv+Bi-LSTMs is", "ARMAConv before"):
        assert (claim(records, start).finding, claim(records, start).ours) == (finding, False)
    for start in ("The ARMAConv embeddings", "Bi-LSTMs are the steadiest", "Bi-LSTMs end"):
        assert (claim(records, start).finding, claim(records, start).on_stand_in) == (
            "not comparable",
            finding,
        )

    records = grid(lambda embedding, _: 0.7 + 0.06 * sign * (embedding in ("Word2Vec", "GloVe")))
    assert {claim(records, start).on_stand_in for start in ("The static", "They are")} == {finding}
    records = grid(lambda embedding, _: 0.7 + 0.06 * sign * (embedding == "ARMAConv"))
    assert claim(records, "The ARMAConv embedding ends").on_stand_in == finding


def test_one_split_of_the_tweets_does_not_decide():
    records = grid(lambda embedding, structure: 0.7 + 0.05 * ("ARMA" in structure))
    for split in splits.SPLITS[1:]:  # The lead is there on the tables' split alone.
        cells = [cell for name in splits.COMPARED for cell in splits.runs(name, split, "cpu")]
        records |= dict.fromkeys(cells, records[cells[0]])
    assert claim(records, "Graph structures").finding == "unclear"


def test_the_five_splits_validate_on_each_row_once(monkeypatch):
    rows = Split([str(row) for row in range(23)], ["a"] * 23)
    corpus = Corpus("disaster", rows.take(range(18)), rows.take(range(18, 23)))
    monkeypatch.setattr(tasks, "load_corpus", lambda name: corpus)
    found = [tasks._corpus(splits.runs("Bi-LSTMs", split, "cpu")[0])[0] for split in splits.SPLITS]
    assert found[0] == corpus
    assert [text for each in found[::-1] for text in each.validation.texts] == rows.texts
    assert all(sorted(each.train.texts + each.validation.texts, key=int) == rows.texts for each in found)


@pytest.mark.parametrize(("near", "finding"), [(0.3, "held"), (0.1, "not held")])
def test_real_vectors_decide_the_claim_on_school_and_the_embedders_that_on_bank(near, finding):
    def cosines(school, bank):
        return SimpleNamespace(
            metrics=dict(zip(experiments.WORD_PAIRS, (0.2, bank, school, 0.2), strict=True))
        )

    records = {experiments.cosines(name, "cpu"): cosines(0.4 - near, near) for name in EMBEDDERS}
    records[experiments.cosines("Word2Vec", "cpu")] = cosines(near, 0.2)
    assert claim(records, "“School”").finding == claim(records, "The ELMo-like").on_stand_in == finding


@pytest.mark.parametrize(
    ("untrained", "static", "finding"), [(0.7, 0.7, "held"), (0.8, 0.7, "unclear"), (0.7, 0.9, "not held")]
)
def test_training_is_credited_only_for_a_lead_over_both_controls(untrained, static, finding):
    records = grid(
        lambda embedding, structure: {UNTRAINED: untrained, "Word2Vec": static}.get(embedding, 0.8)
    )
    assert claim(records, "On emotion").on_stand_in == finding


def test_the_senses_are_set_against_chance_and_against_each_control():
    def ranked(*shares):
        metrics = dict.fromkeys(experiments.WORD_PAIRS, 0.5)
        return SimpleNamespace(metrics=metrics, details={"ranked_right": dict(enumerate(shares))})

    records = {experiments.cosines(experiments.SENTENCE_MEAN, "cpu"): ranked(0.9, 0.8, 1.0)}
    for name in EMBEDDERS:
        records[experiments.cosines(name, "cpu")] = ranked(0.69, 0.7, 0.71)
        records[experiments.cosines(name, "cpu", percent=0)] = ranked(0.6, 0.65, 0.7)
    found = claim(records, "The embedders tell")
    assert found.on_stand_in == "held"
    leads = re.findall(r"Baseline, against (\w+).*: (\S+) points", "\n".join(found.evidence))
    assert leads == [("chance", "+20.00"), ("itself", "+5.00"), ("Word2Vec", "-20.00")]


@pytest.mark.parametrize("embedding", [*EMBEDDERS, UNTRAINED])
def test_the_cosines_and_the_classifiers_of_an_embedding_read_one_embedder(embedding):
    (embedder,) = classifier("emotion", embedding, "CNNs", "cpu").needs
    assert experiments.cosines(embedding, "cpu").needs == (embedder,)


def test_a_claim_needs_every_seed():
    records = grid(lambda embedding, structure: 0.8)
    del records[classifier("emotion", "ARMAConv", "CNNs", "cpu", seed=2)]
    assert claims(records, "cpu")[1].finding == "not run"


def test_a_lead_must_outlast_both_the_rows_and_the_runs():
    def runs(*counts):
        return [run(np.arange(ROWS) < count) for count in counts]

    base = runs(1500, 1500, 1500)
    assert lead([runs(1600, 1610, 1590)], base).ahead
    assert not lead([runs(1502, 1502, 1502)], base).ahead  # Steady over the runs, but only two rows.
    assert not lead([runs(1900, 1450, 1500)], base).ahead  # Many rows, but only one run.


def test_the_parse_is_credited_only_for_a_lead_over_adjacent_words():
    def finding(accuracies):
        rng = np.random.default_rng(0)
        cells = TARGETS["thesis/ablation"].cells("cpu")
        records = {cell: run(rng.random(ROWS) < accuracies.get(cell.params["edges"], 0.6)) for cell in cells}
        return claim(records, "The dependency parse").finding

    assert finding({"both": 0.9, "adjacent": 0.7}) == "held"
    assert finding({"both": 0.9, "adjacent": 0.9}) == "unclear"


@pytest.mark.parametrize(
    ("better", "findings"),
    [
        (("convolution", "rgcn"), ["held", "unclear", "unclear"]),
        (("convolution", "gat"), ["unclear", "held", "unclear"]),
        (("edges", "adjacent"), ["unclear", "unclear", "not held"]),
    ],
)
def test_each_next_step_is_set_against_its_own_control(better, findings):
    target = TARGETS["thesis/future-work"]
    cells = target.cells("cpu")
    assert (len(cells), len(set(cells) & set(TARGETS["thesis/ablation"].cells("cpu")))) == (96, 24)
    records = {
        cell: run(np.arange(ROWS) < (1900 if better in cell.params.items() else 1600)) for cell in cells
    }
    starts = ("The types of the arcs", "Attention", "The parse helps a contextual")
    assert [claim(records, start).finding for start in starts] == findings
    assert (
        "94.10, and 4 of these 16 means are above it. The highest is 95.00" in target.notes(records, "cpu")[0]
    )


def test_a_structure_keeps_its_colour_when_others_have_not_run():
    records = grid(lambda embedding, structure: 0.8)
    del records[classifier("emotion", "GloVe", "CNNs", "cpu")]
    first, second, _ = charts.curves("emotion", charts.WITHOUT_ARMA, records, "cpu").axes
    colours = {line.get_label(): line.get_color() for line in first.lines}
    assert len(set(colours.values())) == 5
    assert all(colours[line.get_label()] == line.get_color() for line in second.lines)
    assert second.get_title("right") == "Not run: CNNs"
    expected = records[classifier("emotion", "Word2Vec", "CNNs", "cpu")].history["validation_accuracy"]
    np.testing.assert_allclose(first.lines[0].get_ydata(), 100 * np.array(expected))
