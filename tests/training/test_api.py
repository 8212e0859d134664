"""Training from Python, from scikit-learn, from a file of options, and after an interrupt."""

import pickle

import numpy as np
import pytest
from helpers import fails, succeeds, write
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import tsedge
from tsedge.fitting import checkpoint
from tsedge.fitting.loop import FitLoop
from tsedge.testing import example_data


@pytest.mark.parametrize("labels", [[10, 2, -1], ["b10", "b2", "A"], [True, False], [1.0, 3.0]])
def test_scikit_learn_gets_its_own_labels_back(labels):
    x, y = example_data(labels=labels * 8)
    classifier = tsedge.TsedgeClassifier(settings={"kernels": 66})
    with pytest.raises(NotFittedError):
        classifier.predict(x)
    fitted = pickle.loads(pickle.dumps(clone(classifier).fit(x, y)))
    assert fitted.predict(x).dtype == y.dtype and np.array_equal(fitted.predict(x), y)
    assert np.array_equal(fitted.classes_[fitted.predict_proba(x).argmax(axis=1)], y)


def test_pipelines_cross_validation_and_grid_search(tmp_path):
    x, y = example_data(labels="abc" * 9)
    pipeline = make_pipeline(FunctionTransformer(np.negative), tsedge.TsedgeClassifier(settings={"kernels": 66}))
    assert cross_val_score(pipeline, x[:, 0], y, cv=3).mean() > 0.9
    search = GridSearchCV(tsedge.TsedgeClassifier(), {"settings__kernels": np.array([22, 44])}, cv=2).fit(x, y)
    assert search.best_estimator_.run_.record.method.model.settings == {
        "kernels": search.best_params_["settings__kernels"]
    }
    search.best_estimator_.export(tmp_path / "model.onnx")
    assert tsedge.load(tmp_path / "model.onnx").predict(x) == search.predict(x).tolist()


def test_options_come_from_toml_and_a_run_repeats(recordings, tmp_path):
    config = write(
        tmp_path / "train.toml",
        f'data = "{recordings}"\nwindow = "0.5s"\nhop = 5\nseed = 3\n[settings]\nkernels = 44\n',
    )
    succeeds("train", "--config", config, "--hop", 2, "-o", tmp_path / "first")
    succeeds("train", "--config", tmp_path / "first", "-o", tmp_path / "second")
    first, second = (tsedge.load_run(tmp_path / name).card for name in ("first", "second"))
    assert first == second and (first.window, first.hop) == (25, 2)
    assert tsedge.train(config=tmp_path / "first", seed=4).card.model_id != first.model_id
    for text, message in {
        "windw = 3": "unknown option 'windw'",
        "seed = 'x'": "option seed",
        "seed =": "train.toml",
    }.items():
        assert message in fails("train", "--config", write(config, text), "-o", tmp_path / "third")


def test_an_interrupted_training_resumes_to_the_same_model(tmp_path, monkeypatch):
    options = {"data": example_data(), "model": "attention", "settings": {"epochs": 4}}
    wanted = tsedge.train(**options)
    epochs, shuffled = [], FitLoop.shuffled

    def counted(*arguments):
        epochs.append(1)
        if len(epochs) == stop:
            raise KeyboardInterrupt
        return shuffled(*arguments)

    monkeypatch.setattr(FitLoop, "shuffled", counted)
    monkeypatch.setattr(checkpoint, "MIN_SECONDS_BETWEEN_SAVES", 0)
    stop = 0
    tsedge.train(**options)
    total, stop, epochs = len(epochs), len(epochs) - 1, []
    with pytest.raises(KeyboardInterrupt):
        tsedge.train(output=tmp_path / "run", **options)
    assert [path.name for path in (tmp_path / "run").iterdir()] == [".tsedge"]
    assert "the same command resumes it" in fails("export", tmp_path / "run")
    resumed = tsedge.train(output=tmp_path / "run", **options)
    assert len(epochs) == total + 1
    assert (resumed.card, resumed.record.curves) == (wanted.card, wanted.record.curves)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    assert not list((tmp_path / "run").glob(".*"))
