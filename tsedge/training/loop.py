"""The one fit loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsedge.errors import TsedgeError
from tsedge.settings import Recipe
from tsedge.training.checkpoint import Checkpoints, Slot, descent_state, resume_descent
from tsedge.training.cuda_graph import Graphed
from tsedge.training.examples import Examples
from tsedge.training.modules import Model
from tsedge.training.progress import progress

Loss = Callable[[Tensor], Tensor]  # from the positions of a batch's windows
SMOOTHING = 0.1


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
        half = mixed and on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)

        def update(chosen: Tensor) -> None:
            optimiser.zero_grad()
            with torch.autocast(device.type, torch.bfloat16, enabled=half, cache_enabled=False):
                value = loss(chosen)
            value.backward()
            optimiser.step()
            total.add_(value.detach())

        step = Graphed(update) if on_gpu and data.resident and getattr(module, "replayable", True) else update
        seed = int(torch.randint(1 << 31, ()))
        slot = self.slot(stage)
        curve = self.curves[stage] = resume_descent(trained, optimiser, slot.load())
        # Once it has freed a block this large, glibc keeps a step's buffers for the next (mallopt(3), on the dynamic
        # threshold). Otherwise it returns them to the kernel, and a third of the time goes to page faults.
        torch.empty(31 << 20, dtype=torch.uint8)
        module.train()
        with progress(f"{self.title}: {stage}", epochs * steps, len(curve) * steps) as advance:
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
        module.eval()


def _one_cycle(done: float) -> float:
    """Up over the first 30% of training, then down, both along a cosine."""
    if done < 0.3:
        return 0.04 + 0.48 * (1 - math.cos(math.pi * done / 0.3))
    return 0.5 * (1 + math.cos(math.pi * (done - 0.3) / 0.7))
