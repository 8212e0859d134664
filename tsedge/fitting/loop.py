"""The one descent loop. `tsedge.plugin.trainer.Trainer` describes what plugins may use."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from tsedge import process
from tsedge.errors import TsedgeError
from tsedge.fitting import progress
from tsedge.fitting.checkpoint import CheckpointFile, Checkpoints, descent_state, resume_descent
from tsedge.fitting.cuda_graph import Graphed
from tsedge.fitting.examples import TrainingExamples, is_trainable
from tsedge.plugin.head import Head
from tsedge.plugin.settings import FIRST_RATE_SHARE, RISING_SHARE, Recipe, recipe_of
from tsedge.plugin.trainer import BatchLoss, Schedule

# The default epochs show the model about WINDOWS_SEEN windows, within these bounds.
WINDOWS_SEEN = 20_000
MIN_EPOCHS = 4
MAX_EPOCHS = 40
# A tiny data set has so few steps in an epoch that it needs more of them.
TINY_WINDOWS = 100
TINY_EPOCHS = 100
# The default batch size, by the most windows for which it holds.
BATCH_SIZES = {500: 8, 2000: 16, math.inf: 32}


@dataclass
class FitLoop:
    data: TrainingExamples
    head: Head  # which has the task's loss
    title: str = "training"
    checkpoints: Checkpoints | None = None
    curves: dict[str, list[float]] = field(default_factory=dict)

    def minimise(self, model: nn.Module, effort: float = 1.0) -> None:
        data = self.data
        recipe = recipe_of(getattr(model, "settings", None))
        task_loss = self.head.loss(data)

        def loss(positions: Tensor) -> Tensor:
            return task_loss(model(data.warped(positions, recipe.warp)), data.targets[positions])

        self.descend(model, loss, recipe, self.head.loss_name, effort, getattr(model, "mixed_precision", False))

    def classify(self, model: nn.Module, effort: float = 1.0) -> None:
        if self.data.targets.is_floating_point():
            raise TsedgeError(f"{type(model).__name__} is trained on classes, and this task has none")
        self.minimise(model, effort)

    def descend(
        self, module: nn.Module, loss: BatchLoss, recipe: Recipe, stage: str, effort: float = 1.0, mixed: bool = False
    ) -> None:
        """Run AdamW on a one-cycle schedule and keep the final weights."""
        device = self.data.device
        schedule = self.schedule(recipe, effort)
        trained = nn.ModuleList([module, self.data.representation])
        in_bfloat16 = mixed and _has_bfloat16(device) and _parts_allow_mixed_precision(module)
        update = _Update(trained, loss, recipe, device, in_bfloat16)
        step = Graphed(update) if device.type == "cuda" and self.can_replay(module) else update

        seed = int(torch.randint(1 << 31, ()))
        checkpoint = self.checkpoint(stage)
        curve = resume_descent(trained, update.optimiser, checkpoint.load())
        self.curves[stage] = curve

        process.keep_freed_memory()
        module.train()
        _train_unless_frozen(self.data.representation)
        all_steps = schedule.epochs * schedule.steps
        steps_done = len(curve) * schedule.steps
        with self.progress(f"{schedule.epochs} epochs with the {stage} loss", all_steps, steps_done) as advance:
            for epoch in range(len(curve), schedule.epochs):
                torch.manual_seed(seed + epoch)  # so that a resumed run goes on as it would have
                update.total_loss.zero_()
                for number, positions in enumerate(self.shuffled(schedule), start=epoch * schedule.steps):
                    update.rate.fill_(recipe.learning_rate * _one_cycle((number + 0.5) / all_steps))
                    step(positions)
                    advance()
                curve.append(update.total_loss.item() / schedule.steps)
                if not math.isfinite(curve[-1]):
                    raise TsedgeError(f"training diverged in epoch {epoch + 1}; lower --set learning_rate")
                is_last = epoch == schedule.epochs - 1
                checkpoint.save(lambda: descent_state(trained, update.optimiser, curve), final=is_last)

        torch.manual_seed(seed + schedule.epochs)  # what follows must not depend on whether the run was resumed
        update.optimiser.zero_grad()
        trained.eval()

    def schedule(self, recipe: Recipe, effort: float = 1.0) -> Schedule:
        windows = len(self.data)
        epochs = recipe.epochs or math.ceil(effort * _default_epochs(windows))
        batch_size = min(recipe.batch_size or _default_batch_size(windows), windows)
        return Schedule(epochs, batch_size, steps=math.ceil(windows / batch_size))

    def shuffled(self, schedule: Schedule) -> Tensor:
        """The last batch is filled up from the first, since normalisation and CUDA graphs need equal sizes."""
        order = torch.randperm(len(self.data))
        filled_up = order[torch.arange(schedule.steps * schedule.batch_size) % len(order)]
        return filled_up.view(schedule.steps, schedule.batch_size).to(self.data.device)

    def checkpoint(self, stage: str) -> CheckpointFile:
        if self.checkpoints is None:
            return CheckpointFile(None)
        return self.checkpoints.of(f"{self.title} {stage}")

    def progress(self, what: str, total: int, done: int = 0) -> AbstractContextManager[Callable[[], None]]:
        return progress.shown(f"{self.title}: {what}", total, done)

    def can_replay(self, module: nn.Module) -> bool:
        """Whether a step of training this module may be captured as a CUDA graph."""
        parts = [*module.modules(), *self.data.representation.modules()]
        return self.data.resident and all(getattr(part, "replayable", True) for part in parts)


class _Update:
    """One step of AdamW. The rate and the summed loss are tensors on the device, so a CUDA graph can replay it."""

    def __init__(
        self, trained: nn.Module, loss: BatchLoss, recipe: Recipe, device: torch.device, in_bfloat16: bool
    ) -> None:
        self.rate = torch.tensor(recipe.learning_rate, device=device)
        self.total_loss = torch.zeros((), device=device)
        self.optimiser = torch.optim.AdamW(
            [parameter for parameter in trained.parameters() if parameter.requires_grad],
            lr=self.rate,
            weight_decay=recipe.weight_decay,
            fused=True,
            capturable=device.type == "cuda",
        )
        self._loss = loss
        self._device = device
        self._in_bfloat16 = in_bfloat16

    def __call__(self, positions: Tensor) -> None:
        self.optimiser.zero_grad()
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._in_bfloat16, cache_enabled=False):
            loss = self._loss(positions)
        loss.backward()
        self.optimiser.step()
        self.total_loss.add_(loss.detach())


def _default_epochs(windows: int) -> float:
    if windows <= TINY_WINDOWS:
        return TINY_EPOCHS
    return min(MAX_EPOCHS, max(MIN_EPOCHS, WINDOWS_SEEN / windows))


def _default_batch_size(windows: int) -> int:
    return next(size for most_windows, size in BATCH_SIZES.items() if windows <= most_windows)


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


def _one_cycle(done: float) -> float:
    """The share of the peak learning rate, by the share of training that is done: up, then down, along cosines."""
    if done < RISING_SHARE:
        risen = (1 - math.cos(math.pi * done / RISING_SHARE)) / 2
        return FIRST_RATE_SHARE + (1 - FIRST_RATE_SHARE) * risen
    return (1 + math.cos(math.pi * (done - RISING_SHARE) / (1 - RISING_SHARE))) / 2
