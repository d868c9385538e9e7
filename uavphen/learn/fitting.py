"""The training loop."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from ultralytics.optim import MuSGD

from uavphen.detect.architectures import TORCHVISION
from uavphen.detect.boxes import Boxes
from uavphen.learn.dataset import Dataset
from uavphen.learn.losses import loss_of
from uavphen.learn.recipe import DEFAULT_EPOCHS, Recipe
from uavphen.learn.sampling import Sampler
from uavphen.outputs import staged
from uavphen.threads import cores

_LEAST_STEPS = 1500  # by default
_SAVE_EVERY_S, _SAVE_EVERY_SHARE = 30, 0.5
_DECAY = 0.03  # of the dense filters, which would otherwise grow until steps no longer move them
_WIDEST_ON_CPU = 256  # filters in a layer; beyond that, Muon costs more than the step itself
_WARM_UP = 0.03  # of the run


def fit(
    network: Any, sets: list[Dataset], recipe: Recipe, state_file: Path, report: Callable[[float], None]
) -> tuple[Any, dict[str, float]]:
    """Train, going on from `state_file` if it exists. Gives the network, averaged over time, and its history."""
    device = torch.device(recipe.device)
    network = network.to(device, memory_format=torch.channels_last).train()
    if recipe.head_only:
        (network.backbone if recipe.architecture in TORCHVISION else network.model[:-1]).eval().requires_grad_(False)
    average = copy.deepcopy(network).requires_grad_(False)
    optimizers = _optimizers(network, recipe.learning_rate)
    parts = {"network": network, "average": average, "muon": optimizers[0], "adam": optimizers[1]}
    # Untrained norms must forget their first statistics, or a short run ends with a network that sees nothing.
    fresh = [one for one in network.modules() if isinstance(one, torch.nn.BatchNorm2d) and (one.running_var == 1).all()]
    losses, seconds = [], 0.0
    if state_file.exists():
        state = torch.load(state_file, device, weights_only=True)
        losses, seconds = state["losses"], state["seconds"]
        for name, part in parts.items():
            part.load_state_dict(state[name])
    loss_on = loss_of(network, recipe.architecture)
    steps, started, saved = _steps(sets, recipe), time.monotonic() - seconds, time.monotonic()
    saved_at = 0.0
    tensors = [[t for t in one.state_dict().values() if t.is_floating_point()] for one in (average, network)]

    for images, targets in _batches(Sampler(sets, recipe), recipe, len(losses)):
        seconds = time.monotonic() - started
        done = min(1, max(len(losses) / steps, seconds / 60 / (recipe.minutes or math.inf))) if losses else 0
        if done == 1 or time.monotonic() - saved > _SAVE_EVERY_S or done >= saved_at + _SAVE_EVERY_SHARE:
            state = {name: part.state_dict() for name, part in parts.items()} | {"losses": losses, "seconds": seconds}
            with staged(state_file) as (draft,), draft.open("wb") as stream:
                torch.save(state, stream)
            saved, saved_at = time.monotonic(), done
        report(done)
        if done == 1:
            break
        for norm in fresh:
            norm.momentum = max(0.03, 5 / (5 + len(losses)))
        pixels = images.to(device).permute(0, 3, 1, 2).float() / 255
        loss = loss_on(pixels, {name: values.to(device) for name, values in targets.items()})
        losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            raise ArithmeticError("the loss is no longer a number. Lower --learning-rate")
        loss.backward()
        _descend(network, optimizers, min(0.05 + done / _WARM_UP, 1.0, 0.02 + 1.4 * (1 - done)))
        torch._foreach_lerp_(*tensors, min(1.0, 20 / len(losses)))  # over about the last twentieth of the run
    tenth = math.ceil(len(losses) / 10)
    ends = {"first_loss": round(np.mean(losses[:tenth]), 3), "last_loss": round(np.mean(losses[-tenth:]), 3)}
    return average.cpu().eval(), {"steps": len(losses), "seconds": round(seconds, 1), **ends}


def _descend(network: Any, optimizers: list[torch.optim.Optimizer], share_of_peak: float) -> None:
    torch.nn.utils.clip_grad_norm_(network.parameters(), 10.0, foreach=True)
    for optimizer in optimizers:
        optimizer.param_groups[0]["lr"] = share_of_peak * optimizer.param_groups[0]["peak"]
        optimizer.step()
        optimizer.zero_grad()
    dense = optimizers[0].param_groups[0]
    torch._foreach_mul_([weights.detach() for weights in dense["params"]], 1 - _DECAY * dense["lr"])


def _steps(sets: list[Dataset], recipe: Recipe) -> float:
    """An epoch shows as many pixels as the images have."""
    epoch = sum(math.prod(picture.size) for one in sets for picture in one.pictures) / recipe.crop**2 / recipe.batch
    if recipe.epochs:
        return math.ceil(recipe.epochs * epoch)
    return math.inf if recipe.minutes else max(DEFAULT_EPOCHS * epoch, _LEAST_STEPS)


def _optimizers(network: Any, rate: float) -> list[torch.optim.Optimizer]:
    """Muon for the dense filters, which learn much more from each step with it, and AdamW for the rest."""
    learning = [weights for weights in network.parameters() if weights.requires_grad]
    is_dense = [
        w.ndim in (2, 4) and min(w.shape[:2]) >= 16 and (w.is_cuda or len(w) <= _WIDEST_ON_CPU) for w in learning
    ]
    dense = [weights for weights, chosen in zip(learning, is_dense, strict=True) if chosen]
    others = [weights for weights, chosen in zip(learning, is_dense, strict=True) if not chosen]
    return [
        MuSGD([{"params": dense, "peak": rate}], momentum=0.9, nesterov=True, use_muon=True, muon=1.0, sgd=0.0),
        torch.optim.AdamW([{"params": others, "peak": rate / 10}], weight_decay=0.0, fused=True),
    ]


def _batches(sampler: Sampler, recipe: Recipe, first_step: int) -> Iterator[tuple[torch.Tensor, dict[str, Any]]]:
    cv2.setNumThreads(1)  # its idle threads would spin on the cores that train
    workers = 0 if recipe.device == "cpu" else min(cores(), 16)
    numbers = range(first_step * recipe.batch, 2**62)
    yield from torch.utils.data.DataLoader(
        sampler, recipe.batch, sampler=numbers, num_workers=workers, collate_fn=_collate
    )


def _collate(samples: list[tuple[np.ndarray, Boxes]]) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
    """Images as bytes (n, height, width, 3), and boxes as Ultralytics' losses take them."""
    images, boxes = np.stack([pixels for pixels, _ in samples]), Boxes.merge(boxes for _, boxes in samples)
    targets = {
        "batch_idx": np.repeat(np.arange(len(samples)), [len(boxes) for _, boxes in samples]),
        "cls": boxes.classes,
        "bboxes": np.hstack([boxes.centres, boxes.sizes]) / images.shape[1],
    }
    return torch.from_numpy(images), {name: torch.tensor(values, dtype=torch.float) for name, values in targets.items()}
