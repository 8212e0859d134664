"""One fit: from training windows to a predictor."""

from dataclasses import replace

import torch

from tsedge.data.windows import Windows
from tsedge.fitting.batch_norms import measure_batch_norms
from tsedge.fitting.checkpoint import Checkpoints
from tsedge.fitting.examples import TrainingExamples
from tsedge.fitting.loop import FitLoop
from tsedge.fitting.sensor_check import SensorCheck
from tsedge.plugin.method import Method, resolve
from tsedge.plugin.specs import ModelSpec, RepresentationSpec
from tsedge.runs.predictor import Predictor, make_head, make_model, make_representation
from tsedge.storage.card import Card
from tsedge.tasks.lookup import make_task


def fit(
    method: Method,
    card: Card,
    windows: Windows,
    *,
    seed: int,
    device: torch.device,
    title: str = "training",
    checkpoints: Checkpoints | None = None,
) -> Predictor:
    """Fit on `device`, leaving the caller's random state alone. The result is on the CPU."""
    model_kind, _ = resolve(ModelSpec, method.model)
    _, representation_settings = resolve(RepresentationSpec, method.representation)
    gpus = [torch.cuda.current_device()] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.manual_seed(seed)
        data = _examples(method, windows, device)
        head = make_head(method, card).to(device)
        head.fit(data)
        trainer = FitLoop(data, head, title, checkpoints)

        check = SensorCheck(card.window)
        faults = check.fit(data, card.channels)

        representation_settings = model_kind.tune_representation(representation_settings, trainer)
        representation = make_representation(method, representation_settings, card).to(device)
        model = make_model(method, representation, card).to(device)
        representation.fit(trainer)
        measure_batch_norms(representation, trainer)

        trainer.data = data.through(representation)
        model.fit(trainer)

    tuned = replace(method, representation=replace(method.representation, settings=vars(representation_settings)))
    predictor = Predictor(tuned, representation, model, head, check if faults else None)
    predictor.faults = faults
    predictor.curves = trainer.curves
    return predictor.cpu().eval()


def _examples(method: Method, windows: Windows, device: torch.device) -> TrainingExamples:
    task = make_task(method.task)
    strata = task.strata(windows.corpus)
    stratified = windows if strata is windows.corpus else replace(windows, corpus=strata)
    return TrainingExamples(stratified, device, task.targets(windows))
