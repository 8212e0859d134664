"""A third party's task, which `test_outside.py` installs as a plugin. It tells loud windows from normal ones.

It has no classes to learn: its model predicts a number, its threshold is chosen on held-out data, and its decisions
have a label and a value.
"""

from dataclasses import dataclass, replace

import numpy as np

import tsedge
from tsedge.plugin.sections import Section, Text
from tsedge.tasks.base import Calibration


@dataclass(frozen=True)
class Settings:
    quantile: float = tsedge.setting(0.5, "of the held-out windows are normal", low=0, high=1)
    deaf: bool = tsedge.setting(False, "tuning raises the threshold out of reach")


@tsedge.hookimpl
def tsedge_tasks():
    return [tsedge.TaskSpec("loudness", "Loud or not", Loudness, Settings, decoder=LoudnessDecoder, model="st-cnn")]


@dataclass(frozen=True)
class LoudnessScores(tsedge.Scores):
    loud_share: float

    def figures(self):
        return {"loud_share": self.loud_share}

    @property
    def merit(self):
        return -self.loud_share


@dataclass(frozen=True)
class Threshold(Calibration):
    level: float

    def apply(self, fitted, training, card):
        fitted.head.threshold.fill_(self.level)
        return card

    def adjust(self, outputs):
        return outputs | {"excess": outputs["excess"] - self.level}


class Loudness(tsedge.Task):
    scores_type = LoudnessScores
    needs_labels = False
    quality_name = "fit"

    def describe(self, card, dataset, options):
        return replace(card, labels=("normal", "loud"), value_names=("excess",))

    def targets(self, windows):
        return windows.values()[:, :1].std(axis=2)

    def head(self):
        import torch

        class Head(tsedge.Head):
            loss_name = "absolute error"

            def __init__(self, card, model_kind):
                super().__init__(card, model_kind)
                self.register_buffer("threshold", torch.zeros(()))

            def forward(self, model, x):
                return {"excess": model(x) - self.threshold}

            def loss(self, data):
                return torch.nn.functional.l1_loss

        return Head

    def needs_validation(self, model_kind, corpus):
        return True

    def calibrate(self, folds):
        levels = np.concatenate([fold.outputs["excess"] for fold in folds])
        return Threshold(float(np.quantile(levels, self.settings.quantile)))

    def tune(self, card, held_out):
        return replace(card, task_data={"margin": 1e6}) if self.settings.deaf else card

    def score(self, predictions, card, with_events):
        loud = [decision.label == "loud" for decision in predictions.decisions]
        return LoudnessScores(len(loud), float(np.mean(loud)))

    def report(self, results):
        return [Section("Loudness", [Text(f"<b>{results.scores.windows} windows")])]

    def quality(self, outputs, targets):
        return -100 * float(np.std(outputs["excess"] - targets))


class LoudnessDecoder(tsedge.Decoder):
    output = "excess"

    def answer(self, outputs):
        excesses = outputs["excess"][:, 0].tolist()
        margin = self.card.task_data.get("margin", 0)
        return [
            tsedge.Decision(label=self.labels[int(excess > margin)], values={"excess": excess}) for excess in excesses
        ]
