"""What a search tries, which trial wins, and what it writes. None of it needs Ray."""

import itertools
import json
import re
from dataclasses import replace

import pytest
from helpers import add_plugin

import tsedge
from tsedge.errors import TsedgeError
from tsedge.exporting import Footprint
from tsedge.searching import api
from tsedge.searching.budget import Budget
from tsedge.searching.candidates import Candidate, candidates, common_task
from tsedge.searching.journal import Journal
from tsedge.searching.results import write_results
from tsedge.searching.selection import pick_winner
from tsedge.searching.trials import Trial

PLUGIN = """
@tsedge.hookimpl
def tsedge_tasks():
    return [tsedge.TaskSpec("level", "", "extra:absent", decoder="extra:absent", model="gauge")]

@tsedge.hookimpl
def tsedge_models():
    gauge = tsedge.ModelSpec("gauge", "", "extra:absent", tasks=("level",))
    return [gauge, tsedge.ModelSpec("new", "", "extra:absent")]
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(add_plugin(tmp_path / "site", "extra", PLUGIN))


def tried(task=None, models=(), windows=(64,)):
    return candidates(common_task(task, models), models, windows, seed=0)


def test_the_default_model_and_other_peoples_go_first(plugin):
    found = tried(windows=[64, 32])
    assert {one.model for one in found[:2]} == {"edge-rocket", "new"}
    variants = [(one.model, one.settings.get("kernels"), one.window) for one in found[2:6]]
    assert variants == [("edge-rocket", *rest) for rest in [(160, 64), (480, 64), (7680, 64), (None, 32)]]
    assert len({one.name for one in found}) == len(found)
    assert any(one.settings == {"depth": 3} for one in found)


def test_only_models_that_suit_the_task_are_tried(plugin):
    classifiers = {one.model for one in tried()}
    assert {"edge-rocket", "edge-embedder", "fcn"} <= classifiers and "gauge" not in classifiers
    assert {one.model for one in tried("embedding")} == {"edge-embedder", "siamese"}
    for_level = [one.model for one in tried("level")]
    assert for_level[0] == "gauge" and "fcn" in for_level and not {"edge-rocket", "siamese"} & set(for_level)


def test_named_models_choose_the_task_and_must_suit_it(plugin):
    assert common_task(None, ["gauge", "fcn"]).name == "level"
    assert {one.model for one in tried(models=["edge-embedder", "fcn"])} == {"edge-embedder", "fcn"}
    with pytest.raises(TsedgeError, match="edge-rocket cannot be trained for the task level"):
        tried(models=["gauge", "edge-rocket"])


@pytest.mark.parametrize("option", [{"model": "fcn"}, {"settings": {"kernels": 12}}, {"representation": "grid"}])
def test_an_option_that_the_search_would_overrule_is_refused(option, recordings, tmp_path):
    with pytest.raises(TsedgeError, match="give models="):
        tsedge.search(recordings, tmp_path / "best", **option)


def trial(name, rmse, latency_us, size_kb=10):
    figures = {"r2": 0.5, "rmse": rmse}
    return Trial(Candidate(name, "series", {}, 8), None, figures, merit=-rmse, size_kb=size_kb, latency_us=latency_us)


TRIALS = [
    Trial(Candidate("broken", "series", {}, 8), error="no luck"),
    trial("rough", rmse=9, latency_us=10),
    trial("slow", rmse=2, latency_us=90),
    trial("quick", rmse=2, latency_us=50),
    trial("large", rmse=1, latency_us=70, size_kb=900),
]


@pytest.mark.parametrize(
    ("budget", "winner"), [(Budget(None, None), "large"), (Budget(None, 100), "quick"), (Budget(20, None), "rough")]
)
def test_the_highest_merit_within_the_budget_wins(budget, winner):
    assert pick_winner(TRIALS, budget).candidate.model == winner


@pytest.mark.parametrize(
    ("trials", "message"),
    [([], "raise --time-limit"), (TRIALS[:1], "the first: no luck"), (TRIALS, "none of 4 .* 10 µs, .* 10 kB")],
)
def test_a_search_without_a_winner_says_why(trials, message):
    with pytest.raises(TsedgeError, match=message):
        pick_winner(trials, Budget(1, None))


def test_the_results_have_the_tasks_figures(tmp_path):
    write_results(tmp_path, TRIALS, TRIALS[-1], Budget(None, None))
    results = json.loads((tmp_path / "search.json").read_text())
    assert {tuple(one) for one in results["trials"]} == {("candidate", "error", "r2", "rmse", "size_kb", "latency_us")}
    page = (tmp_path / "search.html").read_text()
    assert results["winner"]["rmse"] == 1 and "Validation rmse against" in page
    assert "<th>rmse</th><th>R2</th>" in page and "<th>1. large on" in page


def test_a_failed_trial_is_tried_again_after_the_new_ones(model_file, tmp_path):
    journal = Journal(tmp_path, "data", Budget(None, None))
    journal.add(TRIALS[0], b"")
    journal.add(TRIALS[1], model_file.read_bytes())
    wanted = [one.candidate for one in TRIALS[:3]]
    assert [one.model for one in journal.still_to_try(wanted)] == ["slow", "broken"]
    assert journal.trials_of(wanted) == TRIALS[:2] and not Journal(
        tmp_path, "other data", Budget(None, None)
    ).trials_of(wanted)


# For a microcontroller.

CHIP = Budget(None, None, flash_kb=64, ram_kb=16)
IN_C = [
    replace(trial("flashy", rmse=1, latency_us=10), footprint=Footprint(64_001, 1000, 0)),
    replace(trial("hungry", rmse=2, latency_us=10), footprint=Footprint(9000, 16_001, 0)),
    replace(trial("snug", rmse=3, latency_us=10), footprint=Footprint(64_000, 16_000, 0)),
    Trial(Candidate("huge", "series", {}, 8), error="not trained", footprint=Footprint(900_000, 20_000, 0)),
]


def test_small_variants_of_the_default_model_come_before_other_models():
    found = candidates(common_task(None, ()), (), [64, 32], seed=0, small=True)
    first = list(itertools.takewhile(lambda one: one.model == "edge-rocket", found))
    assert {(48, 64), (48, 32), (240, 64)} <= {(one.settings.get("kernels"), one.window) for one in first}
    assert len({one.name for one in found}) == len(found)


def test_flash_and_ram_choose_the_winner_and_are_in_the_results(tmp_path):
    assert pick_winner(IN_C, replace(CHIP, flash_kb=None)).candidate.model == "flashy"
    winner = pick_winner(IN_C, CHIP)
    write_results(tmp_path, [*IN_C, TRIALS[0]], winner, CHIP)
    results = json.loads((tmp_path / "search.json").read_text())
    assert results["winner"]["candidate"]["model"] == "snug" and results["winner"]["ram_kb"] == 16
    assert [one["flash_kb"] for one in results["trials"]] == [64.001, 9, 64, 900, 0]
    page = (tmp_path / "search.html").read_text()
    assert "<th>flash, kB</th><th>RAM, kB</th>" in page and ">9.0<" in page and ">not trained<" in page


def test_a_search_whose_candidates_are_all_too_large_says_what_they_take():
    with pytest.raises(TsedgeError, match=r"fits the budget: .* 900.0 kB of flash and 20.0 kB of RAM"):
        pick_winner([TRIALS[0], IN_C[-1]], CHIP)


@pytest.mark.parametrize(
    ("budget", "waiting"),
    [(CHIP, ["rough"]), (Budget(None, None, flash_kb=1000), ["rough", "huge"]), (Budget(None, None), ["huge"])],
)
def test_another_budget_runs_only_what_it_needs(budget, waiting, model_file, tmp_path):
    earlier = [TRIALS[1], *IN_C]
    for one in earlier:
        Journal(tmp_path, "data", CHIP).add(one, b"" if one.error else model_file.read_bytes())
    found = Journal(tmp_path, "data", budget).still_to_try([one.candidate for one in earlier])
    assert [one.model for one in found] == waiting


def test_a_search_trains_only_what_may_fit_and_exports_its_winner_as_c(recordings, tmp_path, monkeypatch, caplog):
    def one_by_one(work, waiting, journal, **_):
        for result in map(work, waiting):
            journal.add(result.trial, result.model_file)

    def train_larger(winner, *rest):
        return train_winner(replace(winner, candidate=replace(winner.candidate, settings={"kernels": 480})), *rest)

    train_winner = api._train_winner
    monkeypatch.setattr(api, "_train_winner", train_larger)
    monkeypatch.setattr(api.cluster, "run_all", one_by_one)
    tsedge.search(recordings, tmp_path, window=32, trials=2, max_flash_kb=40, max_ram_kb=16)

    usual, small = json.loads((tmp_path / "search.json").read_text())["trials"]
    assert "not trained" in usual["error"] and usual["flash_kb"] > 50
    assert small["macro_f1"] > 0.5 and 0 < small["flash_kb"] <= 40 and 0 < small["ram_kb"] <= 16
    assert (tmp_path / "c/model.c").exists() and re.search("over the budget: .* kB of flash", caplog.text)
