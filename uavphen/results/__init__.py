"""The files of a result: GeoPackage, raster, table and report."""
