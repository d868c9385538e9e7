"""What the training process does: build a network, fit it, and export it."""

import json
from pathlib import Path
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from uavphen.detect import networks, torchvision_models
from uavphen.detect.architectures import GHOST, RT_DETR, TORCHVISION
from uavphen.detect.export import write_onnx
from uavphen.detect.ghost import BACKBONE
from uavphen.detect.workers import report
from uavphen.learn.dataset import Dataset
from uavphen.learn.fitting import fit
from uavphen.learn.recipe import GENERIC, TILE_PX, Recipe
from uavphen.threads import cores

_LEAST_FITTING = 0.9  # of the network's tensors
_IMAGENET = {"resnet50": "resnet50.a1_in1k", "resnet101": "resnet101.a1h_in1k", "resnext101_32x8d": "resnext101_32x8d"}


def run(sets: list[Dataset], recipe: Recipe, start: Path | None, state: Path, model: Path, facts: Path) -> None:
    if recipe.device != "cpu" and not torch.cuda.is_available():
        raise ValueError(f"PyTorch sees no {recipe.device} device. Install its CUDA build, or use --device cpu")
    torch.set_num_threads(cores())
    torch.manual_seed(recipe.seed)
    network = networks.build(recipe.architecture, sets[0].classes)
    if start is not None and networks.load_weights(network, start) < _LEAST_FITTING:
        raise ValueError(f"{start} holds no weights for {recipe.architecture}. Name its --architecture")
    if recipe.start == GENERIC and not state.exists():
        _load_imagenet_backbone(network, recipe.architecture)
    network, history = fit(network, sets, recipe, state, report)
    network = network.to(memory_format=torch.contiguous_format)
    size = {"parameters": sum(weights.numel() for weights in network.parameters()), "gflops": _gflops(network)}
    facts.write_text(json.dumps(history | size))
    if recipe.architecture in TORCHVISION:
        torchvision_models.save(network, recipe.architecture, model)
        return
    for weights in network.parameters():  # filters are stored at half size
        weights.copy_(weights.half() if weights.ndim == 4 else weights)
    # RT-DETR takes one size only, and its attention suits the size that it learnt on.
    write_onnx(network, model, recipe.crop if recipe.architecture in RT_DETR else TILE_PX, recipe.architecture)


def _load_imagenet_backbone(network: Any, architecture: str) -> None:
    """From timm's pages on huggingface.co."""
    import timm

    is_ghost = architecture == GHOST
    weights = timm.create_model(BACKBONE if is_ghost else _IMAGENET[TORCHVISION[architecture]], pretrained=True)
    backbone = network.model[0] if is_ghost else network.backbone.body
    backbone.load_state_dict({name: weights.state_dict()[name] for name in backbone.state_dict()})


def _gflops(network: Any) -> float:
    """For one tile, with a multiplication and its addition as two."""
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network(torch.full((1, 3, TILE_PX, TILE_PX), 0.5))
    return round(counter.get_total_flops() / 1e9, 1)
