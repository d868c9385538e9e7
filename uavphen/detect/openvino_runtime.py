"""Run an ONNX model with OpenVINO."""

import ast
import os
import re
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from uavphen.detect.cards import ModelFile
from uavphen.detect.checkpoints import as_onnx
from uavphen.detect.detector import STRIDE, Detector, Map, TileBoxes, padded
from uavphen.detect.heads import Head, decode
from uavphen.detect.settings import ModelSettings, Precision
from uavphen.errors import InputError
from uavphen.threads import cores

_first_use = threading.Lock()


def _import_openvino() -> Any:
    """OpenVINO reports its own import to Google Analytics, unless its telemetry package seems to be absent."""
    hidden = "openvino_telemetry" not in sys.modules
    if hidden:
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    try:
        import openvino
    finally:
        if hidden:
            del sys.modules["openvino_telemetry"]
    return openvino


class OpenVinoDetector(Detector):
    """One stream a core, each fed by the thread that calls."""

    def __init__(self, file: ModelFile, settings: ModelSettings) -> None:
        ov = _import_openvino()
        core = ov.Core()
        device = settings.device.upper()
        if device != "CPU" and device.split(".")[0] not in {name.split(".")[0] for name in core.available_devices}:
            choices = ", ".join(name.lower() for name in core.available_devices)
            raise InputError(f"There is no device {settings.device} to run the model on. Choose from: {choices}, cuda.")
        onnx = as_onnx(file.path, file.sha256)
        network = _read(core, onnx)
        self.classes, self._head, self._shape = _describe(network, onnx)
        self.input_side = None if self._shape is None else min(self._shape)
        self._iou, self.confidence = settings.iou, file.card.confidence

        has_bf16 = device == "CPU" and "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        has_bf16 &= "ONEDNN_MAX_CPU_ISA" not in os.environ  # OpenVINO overlooks this limit, and then fails to compile
        is_checked = file.card.bf16_logit_shift is not None
        wants_bf16 = settings.precision is Precision.BF16 or (settings.precision is Precision.AUTO and is_checked)
        precision = "bf16" if has_bf16 and wants_bf16 else "f32"
        self.logit_error = (file.card.bf16_logit_shift or 0.0) if precision == "bf16" else 0.0
        options: dict[str, Any] = {"INFERENCE_PRECISION_HINT": precision}
        if device == "CPU":
            options |= {"NUM_STREAMS": cores(), "INFERENCE_NUM_THREADS": cores(), "ENABLE_CPU_PINNING": False}
        self._requests = threading.local()
        self.provenance = file.provenance | {"iou": settings.iou, "precision": precision}
        try:
            self._compiled = core.compile_model(_taking_bytes(ov, network), device, options)
            # OpenVINO's Python binding can deadlock if two threads make a process's first inference at once.
            with _first_use:
                self._detect(np.zeros((2 * STRIDE, 2 * STRIDE, 3), np.uint8), 1.0)
        except RuntimeError as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise InputError(f"{file.path} does not run on {settings.device} ({cause}). Export it again.") from error

    def detect_tiles(self, tiles: list[np.ndarray], confidence: float, run: Map) -> Iterable[TileBoxes]:
        return run(lambda tile: self._detect(tile, confidence), tiles)

    def _detect(self, pixels: np.ndarray, confidence: float) -> TileBoxes:
        height, width = self._shape or (-(-side // STRIDE) * STRIDE for side in pixels.shape[:2])
        if not hasattr(self._requests, "own"):
            self._requests.own = self._compiled.create_infer_request()
        output = self._requests.own.infer(padded(pixels, width, height)[None], share_inputs=True, share_outputs=True)
        return decode(self._head, output[0][0], (width, height), confidence, self._iou)


def _read(core: Any, path: Path) -> Any:
    try:
        return core.read_model(path.read_bytes())  # from memory, so that it cannot name other files
    except (RuntimeError, OSError) as error:
        raise InputError(f"{path} is not an ONNX model that can be read. Export it again as one file.") from error


def _describe(network: Any, path: Path) -> tuple[dict[int, str], Head, tuple[int, int] | None]:
    """The classes, the head and any fixed height and width, from the shapes and from Ultralytics' metadata."""

    def metadata(key: str) -> str:
        return network.get_rt_info(["framework", key]).astype(str) if network.has_rt_info(["framework", key]) else ""

    def dimensions(port: Any) -> list[int | None]:
        return [side.get_length() if side.is_static else None for side in port.get_partial_shape()]

    inputs, outputs = dimensions(network.inputs[0]), dimensions(network.outputs[0])
    if len(network.inputs) != 1 or len(inputs) != 4 or len(outputs) != 3 or metadata("task") not in ("", "detect"):
        raise InputError(f"{path} is not a box detector as Ultralytics exports them. Give a YOLO or RT-DETR model.")
    try:
        classes = {int(key): str(name) for key, name in ast.literal_eval(metadata("names") or "{}").items()}
    except (ValueError, SyntaxError, AttributeError, TypeError) as error:
        raise InputError(f"{path} has class names that cannot be read. Export it again.") from error
    if inputs[0] not in (None, 1):
        raise InputError(f"{path} takes only batches of {inputs[0]}. Export it with batch=1.")
    shape = None if inputs[2] is None or inputs[3] is None else (inputs[2], inputs[3])
    if "RTDETR" in (metadata("head") + metadata("description")).upper().replace("-", ""):
        is_older = outputs[2] != 6 or (len(classes) == 2 and not metadata("head"))
        head = Head.QUERY_SCORES if is_older else Head.QUERIES
    elif outputs[2] == 6 or metadata("end2end") == "True":
        head = Head.TOP_BOXES
    elif (outputs[1] or 0) > (outputs[2] or np.inf):
        raise InputError(f"{path} has an output of shape {outputs}, which is unknown. Export it with Ultralytics.")
    else:
        head, classes = Head.ANCHORS, classes or {n: str(n) for n in range((outputs[1] or 5) - 4)}
    if shape is None and head is not Head.ANCHORS:  # its top 300 need an input with that many places
        shape = (int(next(iter(re.findall(r"\d+", metadata("imgsz"))), 640)),) * 2
    network.reshape([1, 3, *(shape or (-1, -1))])
    return classes, head, shape


def _taking_bytes(ov: Any, network: Any) -> Any:
    """Move the change of layout and the scaling into the network, where they cost next to nothing."""
    steps = ov.preprocess.PrePostProcessor(network)
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255.0)
    return steps.build()
