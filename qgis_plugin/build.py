"""`python qgis_plugin/build.py [FOLDER]` writes the zip for QGIS's "Install from ZIP", with the engine inside."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

PLUGIN = Path(__file__).resolve().parent / "uavphen_qgis"
ROOT = PLUGIN.parents[1]


def build(folder: Path) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", scratch, ROOT], check=True)
        (wheel,) = Path(scratch).iterdir()
        version = wheel.name.split("-")[1]
        folder.mkdir(parents=True, exist_ok=True)
        target = folder / f"{PLUGIN.name}-{version}.zip"
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted([*PLUGIN.rglob("*.py"), *PLUGIN.glob("*.svg"), *PLUGIN.glob("i18n/*.qm")]):
                archive.write(path, path.relative_to(PLUGIN.parent))
            metadata = (PLUGIN / "metadata.txt").read_text(encoding="utf-8")
            archive.writestr(f"{PLUGIN.name}/metadata.txt", f"{metadata}version={version}\n")
            archive.write(ROOT / "LICENSE", f"{PLUGIN.name}/LICENSE")
            archive.write(wheel, f"{PLUGIN.name}/engine/{wheel.name}")
    return target


if __name__ == "__main__":
    sys.stdout.write(f"{build(Path(sys.argv[1]) if sys.argv[1:] else ROOT / 'dist')}\n")
