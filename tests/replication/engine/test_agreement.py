"""The rule that judges a cell, on records written by hand."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordweft.replication.engine.agreement import contradiction, judge
from wordweft.replication.engine.records import Record, Store, read_record

LOSSES = [2.0, 1.5, 1.2, 1.0, 0.9]
CLOSE, DRIFTING, ELSEWHERE = (
    [2.0, 1.5, 1.2, 1.0, 0.901],
    [2.0, 1.5, 1.2, 1.0, 0.8],
    [2.0, 1.5, 1.21, 1.0, 0.9],
)


def made(accuracy=0.8, losses=LOSSES, *, processor="Abacus", versions=None, **hardware):
    return Record(
        {"accuracy": accuracy, "weights": 100} | ({"epochs": len(losses)} if losses else {}),
        {"test": 2000},
        {"loss": losses, "validation_loss": losses} if losses else {},
        key="",
        cell={},
        stand_ins=[],
        seconds=1,
        versions=versions or {"wordweft": "1", "keras": "3"},
        hardware={"device": "CPU", "processor": processor} | hardware,
    )


def verdict(record, new, others=(), **options):
    return judge(record, new, others, **options).verdict


@pytest.mark.parametrize(
    ("accuracy", "losses", "expected"),
    [
        (0.8, LOSSES, "equal"),
        (0.8005, LOSSES, "agrees"),
        (0.802, LOSSES, "differs"),
        (0.809, CLOSE, "agrees"),
        (0.811, CLOSE, "differs"),
        (0.819, DRIFTING, "agrees"),
        (0.84, DRIFTING, "inconclusive"),
        (0.8, ELSEWHERE, "differs"),
        (0.8, LOSSES[:4], "differs"),
        (0.8, [*CLOSE, 0.9], "agrees"),
    ],
)
def test_the_more_of_its_losses_a_run_repeats_the_nearer_it_must_end(accuracy, losses, expected):
    assert verdict(made(), made(accuracy, losses, processor="Slide rule")) == expected


def test_where_epochs_are_long_only_the_first_loss_is_held_and_to_one_percent():
    histories = [{"loss": [first, second]} for first, second in ((1.0, 0.5), (1.009, 0.6), (1.011, 0.5))]
    record, *runs = (replace(made(losses=None, onednn=each), history=each) for each in histories)
    assert [verdict(record, run) for run in runs] == ["agrees", "differs"]


def test_a_tie_for_the_best_epoch_lets_rounding_choose_the_last():
    tied = [2.0, 1.5, 1.5, 1.6]
    assert verdict(made(losses=tied), made(losses=[*tied, 1.7], processor="Slide rule")) == "agrees"


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({}, "differs"),
        ({"backend": "tensorflow", "onednn": "default"}, "differs"),
        ({"versions": {"wordweft": "2", "keras": "3", "spacy": "3"}}, "differs"),
        ({"versions": {"wordweft": "1", "keras": "4"}}, "agrees"),
        ({"onednn": "0"}, "agrees"),
        ({"backend": "torch"}, "agrees"),
        ({"device": "A card"}, "agrees"),
    ],
)
def test_under_the_records_own_conditions_nothing_may_move(conditions, expected):
    assert verdict(made(), made(0.8005, **conditions)) == expected


@pytest.mark.parametrize("conditions", [{"backend": "torch"}, {"device": "A card"}])
def test_other_random_draws_are_judged_against_the_spread_of_the_other_seeds(conditions):
    # Nine seeds with a deviation of 0.01. Student's t for 8 degrees of freedom at 1 in 10,000 is 7.12,
    # so two runs may be 7.12 * 1.414 * 0.01 = 0.1007 apart.
    others = [made(0.8 + step, [loss + step for loss in LOSSES]) for step in [0, *[-0.01, 0.01] * 4]]

    def found(accuracy, shift, others=others):
        return verdict(made(), made(accuracy, [loss + shift for loss in LOSSES], **conditions), others)

    assert [found(0.81, shift) for shift in (0.1, 0.102)] == ["agrees", "differs"]
    assert [found(accuracy, 0.02) for accuracy in (0.7, 0.698)] == ["inconclusive", "differs"]
    assert found(0.5, 1, others[:1]) == "inconclusive"


@pytest.mark.parametrize(
    "fields",
    [
        {"metrics": {"accuracy": 0.8, "weights": 101, "epochs": 5}},
        {"metrics": {"weights": 100, "epochs": 5}},
        {"sizes": {"test": 2001}},
        {"details": {"parameters": 8}},
        {"history": {}},
    ],
)
def test_a_count_must_be_equal_anywhere_and_nothing_may_be_absent(fields):
    record, new = (
        replace(each, details={"parameters": 7}) for each in (made(), made(processor="Slide rule"))
    )
    assert verdict(record, replace(new, **fields)) == "differs"


def test_a_cell_that_does_not_train_has_no_random_draws_but_may_read_a_new_embedder():
    record = made(losses=None)
    assert [verdict(record, made(each, None, backend="torch")) for each in (0.809, 0.811)] == [
        "agrees",
        "differs",
    ]
    assert verdict(record, made(0.85, None), same_inputs=False) == "inconclusive"


def test_a_value_above_one_is_compared_relatively_and_a_cell_without_figures_by_its_details():
    def found(record, new):
        return verdict(replace(made(losses=None), **record), replace(made(losses=None, onednn="0"), **new))

    sums = [found({"metrics": {"sum": 300.0}}, {"metrics": {"sum": each}}) for each in (302.0, 304.0)]
    assert sums == ["agrees", "differs"]
    graphs = [{"metrics": {}, "details": {"edges": [[3, each]]}} for each in (0.6931, 0.6932, 0.5545)]
    assert [found(graphs[0], each) for each in graphs] == ["equal", "agrees", "differs"]


@given(st.floats(0.1, 0.9), st.floats(-0.1, 0.1), st.sampled_from([LOSSES, CLOSE, DRIFTING]))
def test_no_run_agrees_both_with_a_record_and_with_one_over_four_points_from_it(honest, drift, losses):
    new = made(honest + drift, losses, processor="Slide rule")
    assert {verdict(made(honest + change), new) for change in (0, 0.0401)} - {"equal", "agrees"}


@pytest.mark.parametrize(
    ("name", "value"), [("best_accuracy", 0.91), ("last_accuracy", 0.9), ("best_epoch", 3), ("epochs", 4)]
)
def test_a_figure_that_contradicts_its_history_is_found_without_a_run(name, value):
    metrics = {"best_accuracy": 0.9000001, "last_accuracy": 0.8, "best_epoch": 2, "epochs": 3}
    record = replace(
        made(), metrics=metrics, history={"loss": [3, 2, 1], "validation_accuracy": [0.5, 0.9, 0.8]}
    )
    assert contradiction(record) is None
    assert contradiction(replace(record, metrics=metrics | {name: value})).name == name


def answering(start, losses=LOSSES, right=1600, **conditions):
    """A run that says 0.8, and gets `right` of its 2,000 rows right, from `start` on."""
    bits = np.packbits(np.roll(np.arange(2000) < right, start)).tobytes().hex()
    return replace(made(0.8, losses, **conditions), details={"test_right": bits})


def test_the_answers_behind_the_p_values_must_give_the_records_own_figure():
    assert contradiction(answering(7)) is None
    assert contradiction(answering(0, right=2000)).reason == "its own test_right gives 1"
    assert contradiction(replace(made(), details={"test_right": ""})).verdict == "differs"
    words = replace(made(), metrics={"ranked_right": 0.5}, details={"ranked_right": {"bank": 1, "ran": 0.5}})
    assert contradiction(words).reason == "its own ranked_right gives 0.75"


@pytest.mark.parametrize(
    ("moved", "losses", "seeds", "expected"),
    [  # Moving the start by n rows changes 2n answers, which is n in a thousand.
        (9, LOSSES, [50, -50], "agrees"),
        (11, LOSSES, [50, -50], "differs"),
        (69, DRIFTING, [50, -50], "agrees"),
        (119, DRIFTING, [50, -50], "inconclusive"),
        (121, DRIFTING, [50, -50], "differs"),
        (19, DRIFTING, [], "agrees"),
        (21, DRIFTING, [], "inconclusive"),
    ],
)
def test_and_must_be_about_as_near_to_the_new_runs_as_another_seeds(moved, losses, seeds, expected):
    new = answering(0, losses, processor="Slide rule")
    assert verdict(answering(moved), new, list(map(answering, seeds))) == expected
    assert verdict(answering(moved), replace(new, details={})) == "differs"


def test_no_committed_record_contradicts_itself():
    paths = Store(Path(__file__).parents[3] / "results").paths()
    assert len(paths) > 2000 and [path.name for path in paths if contradiction(read_record(path))] == []
