"""Hold a model against labelled images, or a result's plots against counts made in the field."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from uavphen.errors import InputError, refuse_unknown
from uavphen.jobs.options import detection_settings
from uavphen.outputs import check_targets
from uavphen.paths import PathLike
from uavphen.progress import Progress, silent

if TYPE_CHECKING:
    from uavphen.jobs.field_counts import FieldComparison
    from uavphen.learn.evaluation import Evaluation


def evaluate(
    source: Any,
    output: PathLike | None = None,
    *,
    model: Any = None,
    split: str | None = None,
    robustness: bool = False,
    field: Any = None,
    key: str = "plot",
    overwrite: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> "Evaluation | FieldComparison":
    """`source` is a data set, for `model`, or a result, for the table `field`. Files go into the folder `output`."""
    if (model is None) == (field is None):
        raise InputError("Give either --model, with a data set, or --field, with a result.")
    detection = detection_settings(settings)
    refuse_unknown(settings, "evaluate")
    # Imported only as needed, so that a model can be judged on a machine without GIS libraries.
    if field is None:
        from uavphen.learn.evaluation import FILES, evaluate_model
        from uavphen.learn.reading import open_dataset

        _check(output, FILES, overwrite)
        found = evaluate_model(open_dataset(source, progress=progress), model, split, detection, robustness, progress)
        return _saved(found, output)
    from uavphen.jobs import field_counts

    _check(output, field_counts.FILES, overwrite, field)
    return _saved(field_counts.compare_with_field(source, field, key), output)


def _check(output: PathLike | None, names: tuple[str, ...], overwrite: bool, source: Any = None) -> None:
    if output is not None:
        check_targets([Path(output, name) for name in names], overwrite, [source] * isinstance(source, str | Path))


def _saved(found: Any, output: PathLike | None) -> Any:
    if output is not None:
        found.save(Path(output))
    return found
