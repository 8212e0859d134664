"""The one fit loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsedge.errors import TsedgeError
from tsedge.fitting.checkpoint import Checkpoints, Slot, descent_state, resume_descent
from tsedge.fitting.cuda_graph import Graphed
from tsedge.fitting.examples import Examples, is_trainable
from tsedge.fitting.progress import progress
from tsedge.plugin.modules import Model
from tsedge.plugin.settings import Recipe

Loss = Callable[[Tensor], Tensor]  # from the positions of a batch's windows
SMOOTHING = 0.1

_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)
_NORM_BATCH_SIZE = 32
_NORM_BATCHES = 64  # at most, to measure a batch normalisation on
_LARGE_BLOCK_BYTES = 31 << 20  # just under the most to which glibc raises its threshold


@dataclass
class Trainer:
    """What `fit` is given: the data, and the shared loop."""

    data: Examples
    title: str = "training"
    checkpoints: Checkpoints | None = None
    curves: dict[str, list[float]] = field(default_factory=dict)  # each stage's mean loss per epoch

    def classify(self, model: Model, effort: float = 1.0) -> None:
        """Minimise the cross-entropy, with label smoothing and rare classes weighted up."""
        data, weights = self.data, self.data.class_weights()
        recipe = model.settings if isinstance(model.settings, Recipe) else Recipe()

        def loss(chosen: Tensor) -> Tensor:
            logits, targets = model(data.warped(chosen, recipe.warp)), data.targets[chosen]
            each = functional.cross_entropy(logits, targets, reduction="none", label_smoothing=SMOOTHING)
            return (each * weights[targets]).mean()

        self.descend(model, loss, recipe, "cross-entropy", effort, model.mixed_precision)

    @torch.no_grad()
    def measure_batch_norms(self, representation: nn.Module) -> None:
        """Give the data's statistics to a representation's batch normalisations that have none yet.

        Descent would, but it does not reach a representation without parameters, or one under a model such as
        edge-rocket, which is fitted in closed form.
        """
        blank = [layer for layer in representation.modules() if isinstance(layer, _BATCH_NORMS) and _is_blank(layer)]
        if not blank:
            return
        momenta = [layer.momentum for layer in blank]
        representation.eval()
        for layer in blank:
            layer.momentum = None  # a plain mean over the batches
            layer.train()
        steps = min(_NORM_BATCHES, math.ceil(len(self.data) / _NORM_BATCH_SIZE))
        for chosen in self.shuffled(steps, _NORM_BATCH_SIZE):
            representation(self.data.raw(chosen))
        for layer, momentum in zip(blank, momenta, strict=True):
            layer.momentum = momentum
        representation.eval()

    def slot(self, stage: str) -> Slot:
        """Where a stage keeps its state, from which an interrupted training goes on."""
        return self.checkpoints.slot(f"{self.title} {stage}") if self.checkpoints else Slot()

    def plan(self, recipe: Recipe, effort: float = 1.0) -> tuple[int, int]:
        """Epochs and batch size. Small data sets get more passes, large ones larger batches."""
        count = len(self.data)
        epochs = math.ceil(effort * (100 if count <= 100 else min(40, max(4, 20_000 / count))))
        batch = 8 if count <= 500 else 16 if count <= 2000 else 32
        return recipe.epochs or epochs, min(recipe.batch_size or batch, count)

    def shuffled(self, steps: int, batch: int) -> Tensor:
        """One epoch's batches. The last is filled up from the first: normalisation and CUDA graphs need equal sizes."""
        order = torch.randperm(len(self.data))[torch.arange(steps * batch) % len(self.data)]
        return order.view(steps, batch).to(self.data.device)

    def can_replay(self, module: nn.Module) -> bool:
        """Whether a step of training this module may be captured as a CUDA graph."""
        parts = [*module.modules(), *self.data.representation.modules()]
        return self.data.resident and all(getattr(part, "replayable", True) for part in parts)

    def descend(
        self, module: nn.Module, loss: Loss, recipe: Recipe, stage: str, effort: float = 1.0, mixed: bool = False
    ) -> None:
        """Run AdamW on a one-cycle schedule and keep the final weights. `effort` scales the default epochs."""
        data, device = self.data, self.data.device
        trained = nn.ModuleList([module, data.representation])
        epochs, batch = self.plan(recipe, effort)
        steps = math.ceil(len(data) / batch)
        on_gpu = device.type == "cuda"
        rate = torch.tensor(recipe.learning_rate, device=device)
        parameters = [parameter for parameter in trained.parameters() if parameter.requires_grad]
        optimiser = torch.optim.AdamW(parameters, rate, weight_decay=recipe.weight_decay, fused=True, capturable=on_gpu)
        total = torch.zeros((), device=device)
        half = mixed and _has_bfloat16(device) and _parts_allow_mixed_precision(module)

        def update(chosen: Tensor) -> None:
            optimiser.zero_grad()
            with torch.autocast(device.type, torch.bfloat16, enabled=half, cache_enabled=False):
                value = loss(chosen)
            value.backward()
            optimiser.step()
            total.add_(value.detach())

        step = Graphed(update) if on_gpu and self.can_replay(module) else update
        seed = int(torch.randint(1 << 31, ()))
        slot = self.slot(stage)
        curve = self.curves[stage] = resume_descent(trained, optimiser, slot.load())
        # Once it has freed a block this large, glibc keeps a step's buffers for the next (mallopt(3), on the dynamic
        # threshold). Otherwise it returns them to the kernel, and a third of the time goes to page faults.
        torch.empty(_LARGE_BLOCK_BYTES, dtype=torch.uint8)
        module.train()
        _train_unless_frozen(data.representation)
        title = f"{self.title}: {epochs} epochs with the {stage} loss"
        with progress(title, epochs * steps, len(curve) * steps) as advance:
            for epoch in range(len(curve), epochs):
                torch.manual_seed(seed + epoch)  # so that a resumed run goes on as it would have
                total.zero_()
                for at, chosen in enumerate(self.shuffled(steps, batch), epoch * steps):
                    rate.fill_(recipe.learning_rate * _one_cycle((at + 0.5) / (epochs * steps)))
                    step(chosen)
                    advance()
                curve.append(total.item() / steps)
                if not math.isfinite(curve[-1]):
                    raise TsedgeError(f"training diverged in epoch {epoch + 1}; lower --set learning_rate")
                slot.save(lambda: descent_state(trained, optimiser, curve), final=epoch == epochs - 1)
        torch.manual_seed(seed + epochs)
        optimiser.zero_grad()
        trained.eval()


def _has_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def _parts_allow_mixed_precision(module: nn.Module) -> bool:
    """A model may hold another one, or a layer, that needs float32."""
    return all(getattr(part, "mixed_precision", True) for part in module.modules() if part is not module)


def _train_unless_frozen(representation: nn.Module) -> None:
    """Training mode for a representation that learns. A frozen part keeps its statistics, and drops nothing out."""
    if not is_trainable(representation):
        return
    representation.train()
    for part in representation.modules():
        if list(part.parameters()) and not is_trainable(part):
            part.eval()


def _is_blank(layer: nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d) -> bool:
    """Whether the layer keeps statistics, and they still have their initial values."""
    mean, variance = layer.running_mean, layer.running_var
    return mean is not None and variance is not None and bool((mean == 0).all() and (variance == 1).all())


def _one_cycle(done: float) -> float:
    """Up over the first 30% of training, then down, both along a cosine."""
    if done < 0.3:
        return 0.04 + 0.48 * (1 - math.cos(math.pi * done / 0.3))
    return 0.5 * (1 + math.cos(math.pi * (done - 0.3) / 0.7))
