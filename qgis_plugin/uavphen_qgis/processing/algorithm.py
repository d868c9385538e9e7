"""A Processing algorithm that is one command of the engine."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingOutputHtml,
    QgsProcessingOutputNumber,
    QgsProcessingOutputRasterLayer,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QIcon

from ..engine.calls import Call
from ..engine.process import Cancelled, EngineError
from ..layers import as_file, is_open, raster_of
from ..resources import icon, tr


@dataclass
class Recipe:
    """A parameter's name is its option's, in capitals. `arguments` names those that go without one."""

    name: str
    command: str
    title: str
    help: str
    arguments: list[str]
    parameters: Callable[[], list[QgsProcessingParameterDefinition]]
    layers: list[str] = field(default_factory=list)  # of the GeoPackage that it writes
    figures: list[str] = field(default_factory=list)  # of the engine's answer

    @property
    def is_result(self) -> bool:
        return "organs" in self.layers


class _Styler(QgsProcessingLayerPostProcessorInterface):
    """Processing loads layers without the styles that their file holds."""

    alive: ClassVar[list[_Styler]] = []  # Python would collect them before QGIS calls them

    def postProcessLayer(self, layer: QgsVectorLayer, *_: object) -> None:
        layer.loadDefaultStyle()
        self.alive.remove(self)


class Algorithm(QgsProcessingAlgorithm):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self._recipe, self._call = recipe, Call(recipe.command)

    def createInstance(self) -> Algorithm:
        return Algorithm(self._recipe)

    def name(self) -> str:
        return self._recipe.name

    def displayName(self) -> str:
        return self._recipe.title

    def shortHelpString(self) -> str:
        return self._recipe.help

    def shortDescription(self) -> str:
        return self._recipe.help.partition(". ")[0]

    def icon(self) -> QIcon:
        return icon()

    def initAlgorithm(self, _: Any = None) -> None:
        for parameter in self._recipe.parameters():
            self.addParameter(parameter)
        self.addParameter(QgsProcessingParameterBoolean("OVERWRITE", tr("Replace existing files"), False))
        for layer in self._recipe.layers:
            self.addOutput(QgsProcessingOutputVectorLayer(f"{layer.upper()}_LAYER", layer))
        for figure in self._recipe.figures:
            self.addOutput(QgsProcessingOutputNumber(figure.upper(), figure))
        if self._recipe.is_result:
            self.addOutput(QgsProcessingOutputRasterLayer("RASTER", tr("Density raster")))
            self.addOutput(QgsProcessingOutputHtml("REPORT", tr("Report")))

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, _: QgsProcessingFeedback
    ) -> bool:
        """In the main thread, where layers may be read."""
        try:
            values = {one.name(): self._value(one, parameters, context) for one in self.parameterDefinitions()}
        except EngineError as error:
            raise QgsProcessingException(str(error)) from error
        if context.project() is not None and is_open(context.project(), Path(values["OUTPUT"])):
            raise QgsProcessingException(
                tr("{} is open in QGIS. Remove its layers, or choose another name.").format(values["OUTPUT"])
            )
        if values.get("DETECTIONS"):
            values["MODEL"] = None  # its default is no choice
        for name in ("MODEL", "START"):
            if values.get(name) and Path(values[name]).is_file():
                values[name] = Path(values[name]).absolute()
        arguments = [values.pop(name) for name in self._recipe.arguments]
        self._call = Call(self._recipe.command, arguments, {k.lower().replace("_", "-"): v for k, v in values.items()})
        return True

    def processAlgorithm(
        self, _: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        stages = [""]

        def progress(stage: str, done: int, total: int) -> None:
            if stage != stages[-1]:
                stages.append(stage)
                feedback.setProgressText(stage)
            feedback.setProgress(100 * done / max(total, 1))

        try:
            done = self._call(progress, feedback.isCanceled)
        except Cancelled as error:
            raise QgsProcessingException(tr("Cancelled.")) from error
        except EngineError as error:
            feedback.pushDebugInfo(error.diagnostics)
            raise QgsProcessingException(str(error)) from error
        feedback.pushInfo(done["message"])
        for note in done["notes"]:
            feedback.pushWarning(note)
        output = Path(self._call.options["output"])
        results = {"OUTPUT": str(output), **{figure.upper(): done[figure] for figure in self._recipe.figures}}
        for name in self._recipe.layers:
            uri = f"{output.with_suffix('.gpkg') if output.suffix.lower() == '.csv' else output}|layername={name}"
            results[f"{name.upper()}_LAYER"] = uri if QgsVectorLayer(uri).isValid() else None
            if results[f"{name.upper()}_LAYER"] and context.project() is not None:
                details = QgsProcessingContext.LayerDetails(name, context.project(), f"{name.upper()}_LAYER")
                details.groupName, details.layerSortKey, details.forceName = (
                    output.stem,
                    -self._recipe.layers.index(name),
                    True,
                )
                context.addLayerToLoadOnCompletion(uri, details)
                _Styler.alive.append(styler := _Styler())
                context.layerToLoadOnCompletionDetails(uri).setPostProcessor(styler)
        if self._recipe.is_result:
            results.update(RASTER=str(raster_of(output)), REPORT=str(output.with_suffix(".html")))
        return results

    def _value(self, parameter: Any, given: dict[str, Any], context: QgsProcessingContext) -> Any:
        name, kind = parameter.name(), parameter.type()
        if kind in ("fileDestination", "folderDestination"):
            return str(Path(self.parameterAsFileOutput(given, name, context)).absolute())
        if kind == "boolean":
            return self.parameterAsBoolean(given, name, context)
        if given.get(name, parameter.defaultValue()) in (None, ""):
            return None
        if kind in ("vector", "raster"):
            layer = self.parameterAsLayer(given, name, context)
            if layer is None:
                raise EngineError(self.invalidSourceError(given, name))
            source = as_file(layer) if kind == "vector" else layer.source()
            return str(Path(source or "").absolute())
        if kind == "crs":
            crs = self.parameterAsCrs(given, name, context)
            return crs.authid() if crs.authid().startswith("EPSG") else crs.toWkt()
        if kind == "number":
            is_whole = parameter.dataType() == parameter.Type.Integer
            return (self.parameterAsInt if is_whole else self.parameterAsDouble)(given, name, context)
        text = self.parameterAsString(given, name, context)
        return str(Path(text).absolute()) if kind == "file" else text
