"""Draw a simulated cotton flight and count it."""

from dataclasses import dataclass
from pathlib import Path

from uavphen.jobs.count import count
from uavphen.outputs import check_targets, staged
from uavphen.paths import PathLike
from uavphen.progress import Progress, silent
from uavphen.results.result import Result
from uavphen.sample.survey import draw_flight


@dataclass(frozen=True)
class Demo:
    result: Result
    true_count: int


def demo(folder: PathLike = "demo", *, seed: int = 0, overwrite: bool = False, progress: Progress = silent) -> Demo:
    """The flight goes into `folder`, and its result to `bolls.gpkg` there."""
    folder = Path(folder).resolve()
    if folder.is_file() or any(folder.glob("*")):
        check_targets([folder], overwrite)
    with staged(folder) as (draft,):
        true_count = draw_flight(draft, seed, progress)
    field = {"dsm": folder / "dsm.tif", "boundary": folder / "field.geojson", "plots": folder / "plots.geojson"}
    options = {"model": "cotton-bolls", "cell": 1, "overwrite": overwrite, **field}
    return Demo(count(folder / "flight.psx", folder / "bolls.gpkg", progress=progress, **options), true_count)
