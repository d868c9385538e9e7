"""Networks, from an architecture's name or a model file.

Importing Ultralytics patches other libraries, so only the programs that `workers.py` starts import this module.
"""

import ast
import re
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from ultralytics.nn.tasks import DetectionModel, RTDETRDetectionModel, torch_safe_load

from uavphen.detect import torchvision_models
from uavphen.detect.architectures import ARCHITECTURES, GHOST, LITE, RT_DETR, TORCHVISION
from uavphen.detect.ghost import YoloG
from uavphen.detect.lite import lighten


def build(architecture: str, classes: list[str]) -> Any:
    """With random weights."""
    if architecture in TORCHVISION:
        return torchvision_models.build(architecture, classes)
    if architecture == GHOST:
        network = YoloG(len(classes))
    else:
        kind = RTDETRDetectionModel if architecture in RT_DETR else DetectionModel
        network = kind(f"{architecture.removesuffix('-lite')}.yaml", nc=len(classes), verbose=False)
    if architecture == LITE:
        lighten(network)
    network.names, network.nc = dict(enumerate(classes)), len(classes)
    # The head that needs no suppression stops at 300 boxes and counts worse, so it is neither trained nor kept.
    network.model[-1].one2one_cv2 = network.model[-1].one2one_cv3 = None
    return network


def read_network(path: Path) -> Any:
    """From a checkpoint, or from an ONNX file of `uavphen train`."""
    if path.suffix.lower() == ".pt":
        return read_checkpoint(path)[0]
    facts = {entry.key: entry.value for entry in onnx.load(path, load_external_data=False).metadata_props}
    if facts.get("architecture") not in ARCHITECTURES:
        raise ValueError("only the ONNX files of `uavphen train` run on PyTorch devices")
    network = build(facts["architecture"], read_weights(path)[1])
    if load_weights(network, path) < 1:
        raise ValueError("some of its weights are missing")
    return network


def read_checkpoint(path: Path) -> tuple[Any, int]:
    """The network, and the side of the images that it was trained on."""
    saved, _ = torch_safe_load(str(path), safe_only=True)
    return (saved.get("ema") or saved["model"]).float(), int(np.max(saved.get("train_args", {}).get("imgsz", 640)))


def read_weights(path: Path) -> tuple[dict[str, torch.Tensor], list[str]]:
    """The weights and classes of a checkpoint, or of an ONNX file that `export.py` wrote."""
    if path.suffix.lower() != ".onnx":
        network = read_checkpoint(path)[0] if path.suffix.lower() == ".pt" else torchvision_models.load(path)
        return network.state_dict(), list(network.names.values())
    model = onnx.load(path, load_external_data=False)
    weights = {
        tensor.name.removesuffix(".half"): torch.from_numpy(numpy_helper.to_array(tensor).astype(np.float32))
        for tensor in model.graph.initializer
        if tensor.data_location != onnx.TensorProto.EXTERNAL
    }
    for node in model.graph.node:  # equal tensors are stored once
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    names = next((entry.value for entry in model.metadata_props if entry.key == "names"), "{}")
    return weights, list(ast.literal_eval(names).values())


def load_weights(network: Any, path: Path) -> float:
    """Take the weights that fit, and give their share. A class that the file lacks starts from the mean of its own."""
    weights, known = read_weights(path)
    own = {name: value for name, value in network.state_dict().items() if value.is_floating_point()}
    for name in own.keys() & weights.keys():
        if known and re.search(r"\.cv3\.\d\.2\.(weight|bias)$", name):
            rows = weights[name]
            weights[name] = torch.stack(
                [rows[known.index(kind)] if kind in known else rows.mean(0) for kind in network.names.values()]
            )
    fitting = {name: weights[name] for name in own if name in weights and weights[name].shape == own[name].shape}
    network.load_state_dict(fitting, strict=False)
    return len(fitting) / len(own)
