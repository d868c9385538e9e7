"""A survey as its photogrammetry software left it: cameras, coordinates and surface."""
