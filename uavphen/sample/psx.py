"""Write cameras as a Metashape project."""

import zipfile
from pathlib import Path

import numpy as np

from uavphen.flight.cameras import Cameras
from uavphen.flight.crs import WGS84
from uavphen.flight.georeference import Georeference

_HEAD = '<?xml version="1.0" encoding="UTF-8"?>\n'


def write_psx(path: Path, cameras: Cameras, georeference: Georeference, names: list[str]) -> None:
    """For one sensor, with its frames as `images/NAME.JPG` beside the project."""
    sensor = cameras.sensors[0]
    size = f'<resolution width="{sensor.width}" height="{sensor.height}"/>'
    terms = {"f": sensor.fy, "cx": sensor.cx - sensor.width / 2, "cy": sensor.cy - sensor.height / 2}
    terms |= {name: getattr(sensor, name) for name in ("k1", "k2", "k3", "p1", "p2")}
    poses = photos = ""
    for index, name in enumerate(names):
        pose = np.vstack([np.column_stack([cameras.rotations[index].T, cameras.centres[index]]), [0, 0, 0, 1]])
        poses += f'<camera id="{index}" sensor_id="0" label="{name}"><transform>{_text(pose)}</transform></camera>\n'
        photos += f'<camera camera_id="{index}"><photo path="../../../images/{name}.JPG"/></camera>\n'
    chunk = f"""<chunk version="1.2.0" label="Simulated cotton" enabled="true">
<sensors next_id="1"><sensor id="0" label="{sensor.label}" type="frame">{size}
<calibration type="frame" class="adjusted">{size}{"".join(f"<{k}>{v}</{k}>" for k, v in terms.items())}</calibration>
</sensor></sensors>
<cameras next_id="{len(names)}">\n{poses}</cameras>
<frames next_id="1"><frame id="0" path="0/frame.zip"/></frames>
<transform><rotation>{_text(np.asarray(georeference.axes).T)}</rotation>
<translation>{_text(georeference.origin)}</translation><scale>1</scale></transform>
<reference>{WGS84.to_wkt("WKT1_GDAL")}</reference></chunk>"""
    documents = {
        "project.zip": '<document version="1.2.0"><chunks next_id="1">'
        '<chunk id="0" path="0/chunk.zip"/></chunks></document>',
        "0/chunk.zip": chunk,
        "0/0/frame.zip": f'<frame version="1.2.0"><cameras>\n{photos}</cameras></frame>',
    }
    path.write_text(_HEAD + '<document version="1.2.0" path="{projectname}.files/project.zip"/>\n', encoding="utf-8")
    for name, xml in documents.items():
        target = path.with_suffix(".files") / name
        target.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(target, "w") as archive:
            archive.writestr(zipfile.ZipInfo("doc.xml"), _HEAD + xml, zipfile.ZIP_DEFLATED)


def _text(values: np.ndarray) -> str:
    return " ".join(map(repr, values.ravel().tolist()))
