"""Plots and boundaries as people have them."""

import json
import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import geopandas as gpd
import pandas as pd
import pytest
import shapely
from made_up import UTM, square

from uavphen import InputError

PLOTS = [square(1.5, -2), square(1.5, 2)]


def counts(flight, plots):
    return flight.count(plots=plots, boundary=None).plots["count"].tolist()


def true_counts(flight, shapes):
    return [shapely.contains_xy(shape, *flight.organs[:, :2].T).sum() for shape in shapes]


def zipped(flight, name, pattern):
    with zipfile.ZipFile(flight.folder / name, "w") as archive:
        for file in flight.folder.glob(pattern):
            archive.write(file, f"a folder/{file.name}")
            archive.writestr(f"__MACOSX/._{file.name}", "junk")
    return flight.folder / name


def without_prj(flight, crs):
    flight.write_layer("plots.shp", PLOTS, crs)
    (flight.folder / "plots.prj").unlink()
    return flight.folder / "plots.shp"


def geojson_in_metres(flight):
    (flight.folder / "plots.json").write_text("\ufeff" + gpd.GeoSeries(PLOTS).to_json(), encoding="utf-8")
    return flight.folder / "plots.json"


FORMS = {
    "GeoJSON in degrees": lambda f: f.write_layer("plots.geojson", PLOTS, 4326),
    "Web Mercator": lambda f: f.write_layer("plots.gpkg", PLOTS, 3857),
    "with Z": lambda f: f.write_layer("plots.shp", shapely.force_3d(PLOTS, 7)),
    "closed lines": lambda f: f.write_layer("plots.gpkg", [shapely.LineString(p.exterior) for p in PLOTS]),
    "KML": lambda f: f.write_layer("plots.kml", PLOTS, 4326),
    "KMZ": lambda f: f.write_layer("plots.kml", PLOTS, 4326) and zipped(f, "plots.kmz", "plots.kml"),
    "zipped shapefile": lambda f: f.write_layer("p.shp", PLOTS) and zipped(f, "plots.zip", "p.*"),
    "no .prj": lambda f: without_prj(f, UTM),
    "no .prj, in degrees": lambda f: without_prj(f, 4326),
    "GeoJSON in metres": geojson_in_metres,
    "GeoDataFrame": lambda f: gpd.GeoDataFrame(geometry=PLOTS, crs=UTM, index=[7, 7]),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_gives_the_same_counts(made_up, form):
    assert counts(made_up, FORMS[form](made_up)) == true_counts(made_up, PLOTS)


def test_holes_parts_invalid_rings_and_a_plot_outside_the_flight(made_up):
    a, b, c, d = shapely.get_coordinates(square(1.5, 2, 2))[:4]
    shapes = [
        square(2, -2, -2) - square(1, -2, -2),
        square(0.5, -3, 3) | square(0.5, 3, -3),
        shapely.Polygon([a, c, b, d]),
    ]
    plots = made_up.write_layer("plots.gpkg", [*shapes, square(1, 40), square(1, 4000)])
    assert counts(made_up, plots) == [*true_counts(made_up, shapely.make_valid(shapes)), pd.NA, pd.NA]


def test_plots_keep_their_columns_as_text(made_up):
    name = '=HYPERLINK("x")<script>\'; DROP TABLE plots; --'
    plots = made_up.write_layer(
        "<b>plots.geojson", PLOTS, FID=[3, 3], Density=["low", "high"], COUNT=[1, 2], name=[name, "b"]
    )
    result = made_up.count(plots=plots)
    stored = gpd.read_file(result.path, layer="plots")
    assert stored[["plot_FID", "plot_Density", "plot_COUNT", "name"]].to_numpy().tolist() == [
        [3, "low", 1, name],
        [3, "high", 2, "b"],
    ]
    assert stored["count"].tolist() == true_counts(made_up, PLOTS)
    assert pd.read_csv(result.path.with_suffix(".csv")).name[0] == "'" + name
    assert "&lt;b&gt;plots" in result.path.with_suffix(".html").read_text(encoding="utf-8")


def test_a_change_of_datum_is_made_and_told(made_up):
    result = made_up.count(plots=made_up.write_layer("plots.gpkg", PLOTS, 31467))
    assert result.plots["count"].tolist() == true_counts(made_up, PLOTS)
    (change,) = result.census.provenance["datum_changes"]
    assert "DHDN to WGS 84" in change
    assert "accurate to" in change
    assert change in result.notes


def test_swapped_far_and_ambiguous_files_name_the_cause(made_up):
    in_degrees = gpd.GeoSeries(PLOTS, crs=UTM).to_crs(4326)
    with pytest.raises(InputError, match="swapped"):
        made_up.count(plots=in_degrees.transform(lambda xy: xy[:, ::-1]))
    with pytest.raises(InputError, match=r"far\.gpkg lies 50\.\d+ km from the flight"):
        made_up.count(boundary=made_up.write_layer("far.gpkg", [square(2, 50_000)]))
    with pytest.raises(InputError, match=r"near\.gpkg is seen by no frame"):
        made_up.count(boundary=made_up.write_layer("near.gpkg", [square(2, 60)]))
    with pytest.raises(InputError, match=r"plots\.shp names no CRS"):
        made_up.count(plots=without_prj(made_up, 31467))
    with pytest.raises(InputError, match="feature 2 has no shape"):
        made_up.count(plots=made_up.write_layer("broken.geojson", [PLOTS[0], None]))
    in_degrees.to_file(made_up.field, layer="second")
    with pytest.raises(InputError, match="several layers"):
        made_up.count()
    assert counts(made_up, f"{made_up.field}|layername=second") == true_counts(made_up, PLOTS)


def test_neither_a_link_in_a_file_nor_a_datum_grid_is_fetched(made_up, run):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        link = {"type": "link", "properties": {"href": f"{address}/crs", "type": "ogcwkt"}}
        linked = made_up.folder / "field.geojson"
        linked.write_text(json.dumps(json.loads(gpd.GeoSeries([square()]).to_json()) | {"crs": link}))
        field = "--boundary", linked, "--plots", made_up.write_layer("plots.gpkg", PLOTS, 31467)
        as_conda_sets_it = os.environ | {"PROJ_NETWORK": "ON", "PROJ_NETWORK_ENDPOINT": address}
        done = run(
            "count",
            made_up.project,
            "--detections",
            made_up.boxes,
            *field,
            "-o",
            made_up.folder / "a.gpkg",
            env=as_conda_sets_it,
        )
        server.shutdown()
    assert (done.returncode, asked) == (0, [])
    assert pd.read_csv(made_up.folder / "a.csv")["count"].tolist() == true_counts(made_up, PLOTS)
