"""Raw windows to probabilities: the one module that is trained, saved and exported."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from tsedge.arrays import Array
from tsedge.data.windows import Windows
from tsedge.fitting.checkpoint import Checkpoints
from tsedge.fitting.examples import Examples
from tsedge.fitting.loop import Trainer
from tsedge.fitting.sensor_check import SensorCheck
from tsedge.plugin.method import Method, resolve
from tsedge.plugin.modules import Embedder, Model, Representation
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import ModelSpec, RepresentationSpec
from tsedge.signal.faults import Fault


class Predictor(nn.Module):
    sharpness: Tensor  # the calibration: a factor on the logits

    def __init__(self, method: Method, representation: Representation, model: Model, check: SensorCheck | None) -> None:
        super().__init__()
        self.method, self.representation, self.model, self.check = method, representation, model, check
        # What `fit` found besides the weights. A run keeps it in its record.
        self.curves: dict[str, list[float]] = {}
        self.faults: tuple[Fault, ...] = ()
        self.register_buffer("sharpness", torch.ones(()))

    @staticmethod
    def restore(method: Method, channels: int, window: int, classes: int, weights: dict[str, Tensor]) -> "Predictor":
        registry = discover()
        with torch.random.fork_rng([]):
            kind, settings = resolve(registry, RepresentationSpec, method.representation)
            representation = kind(settings, channels, window)
            kind, settings = resolve(registry, ModelSpec, method.model)
            model = kind(settings, representation.shape, classes)
        check = SensorCheck(window) if any(name.startswith("check.") for name in weights) else None
        predictor = Predictor(method, representation, model, check)
        for name, buffer in predictor.named_buffers():
            if name in weights:
                buffer.data = torch.empty_like(weights[name])
        predictor.load_state_dict(weights)
        return predictor.eval()

    def forward(self, window: Tensor, prototypes: Tensor | None = None) -> dict[str, Tensor]:
        x, extra = self.representation(window), {}
        if isinstance(self.model, Embedder):
            extra["embedding"] = self.model.embed(x)
            logits = self.model.score(extra["embedding"], self.model.prototypes if prototypes is None else prototypes)
        else:
            logits = self.model(x)
        logits = logits if self.model.calibrated else logits * self.sharpness
        if self.check:
            extra["faults"] = self.check(window)
        return {"probabilities": logits.softmax(dim=1), **extra, "logits": logits}

    @torch.no_grad()
    def outputs(self, windows: Windows | Array) -> dict[str, Array]:
        """Every output, by name, with a row for each window."""
        if not len(windows):
            # Not every model takes an empty batch, so one blank window gives the outputs' shapes.
            blank = np.zeros((1, self.representation.channels, self.representation.window), np.float32)
            return {name: rows[:0] for name, rows in self.outputs(blank).items()}
        size = max(1, self.model.batch_steps // self.representation.window)
        parts = []
        for at in range(0, len(windows), size):
            batch = windows[at : at + size]
            values = torch.tensor(batch.values() if isinstance(batch, Windows) else batch)
            parts.append({name: part.cpu().numpy() for name, part in self(values.to(self.sharpness.device)).items()})
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def fit(
    method: Method,
    windows: Windows,
    seed: int,
    device: torch.device,
    title: str = "training",
    checkpoints: Checkpoints | None = None,
) -> Predictor:
    """Fit on `device`, leaving the caller's random state alone. The result is on the CPU."""
    registry = discover()
    source, source_settings = resolve(registry, RepresentationSpec, method.representation)
    kind, settings = resolve(registry, ModelSpec, method.model)
    with torch.random.fork_rng([torch.cuda.current_device()] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        trainer = Trainer(Examples(windows, device), title, checkpoints)
        check = SensorCheck(windows.length)
        faults = check.fit(trainer.data, windows.corpus.inputs.channels)
        source_settings = kind.tune_representation(source_settings, trainer)
        representation = source(source_settings, windows.corpus.samples.shape[1], windows.length).to(device)
        model = kind(settings, representation.shape, trainer.data.classes).to(device)
        representation.fit(trainer)
        trainer.measure_batch_norms(representation)
        trainer.data = trainer.data.through(representation)
        model.fit(trainer)
    method = replace(method, representation=replace(method.representation, settings=vars(source_settings)))
    predictor = Predictor(method, representation, model, check if faults else None).cpu().eval()
    predictor.faults = faults
    predictor.curves = trainer.curves
    return predictor
