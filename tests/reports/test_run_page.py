"""What the report of every run has."""

import re

import numpy as np
import pytest

import tsedge


def report_of(data, folder, **options):
    tsedge.train(data, folder / "run", **options)
    return (folder / "run" / "report.html").read_text()


def test_the_tasks_sections_come_before_the_runs(run_folder):
    page = (run_folder / "report.html").read_text()
    titles = re.findall("<h2>(.*)</h2>", page)
    assert titles[:2] == ["Confusion matrix", "Classes"] and titles[-2:] == ["Training curves", "Data and settings"]
    assert "<h1>edge-rocket on recordings" in page and "Scores are for validation data, split off by" in page
    assert "<dt>rate</dt><dd>50 Hz</dd>" in page and "kernels=132" in page and "without epochs" in page


@pytest.mark.parametrize(("model", "representation"), [("cnn", "grid"), ("attention", "lsh")])
def test_a_network_shows_its_input_and_its_loss(model, representation, random, tmp_path):
    data = random.normal(size=(8, 2, 40)), np.array(["up", "down"] * 4)
    page = report_of(data, tmp_path, test=data, model=model, settings={"epochs": 1})
    assert f"<h1>{model} on arrays" in page and "Scores are for test data" in page and "loss over 1 epoch<" in page
    pictures = page.partition(f"What the model sees: {representation}")[2].partition("<h2>")[0]
    assert re.findall("<figcaption>(.*)</figcaption>", pictures) == ["down", "up"] and pictures.count("<image") == 2


def test_data_that_is_too_small_for_scores_says_so(random, tmp_path):
    page = report_of((random.normal(size=(2, 1, 20)), np.arange(2)), tmp_path, settings={"kernels": 12})
    assert "there are no scores" in page and "Confusion matrix" not in page and "Data and settings" in page
