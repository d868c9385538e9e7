from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
# What each must have achieved by its end.
CHECKS = {
    "1": "assert scores['frames']['f1'] > 0.97 > scores['mosaic']['f1'] > 0",
    "2": "assert evaluation.summary['ap50'] > 0.85",
    "3": "assert ears.photos['count'].notna().all() and (len(stand.rows), len(stand.gaps)) == (12, 2)",
}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_from_top_to_bottom_and_shows_pictures(path, tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(path, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS[path.name[0]]))
    nbclient.NotebookClient(notebook, timeout=600).execute()
    nbformat.write(notebook, tmp_path / path.name)
    shown = [kind for cell in notebook.cells for output in cell.get("outputs", []) for kind in output.get("data", [])]
    assert sum(kind.startswith("image/") for kind in shown) >= 2
    assert "text/html" in shown
