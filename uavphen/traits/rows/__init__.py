"""Crop rows: on a map of plants, and in the images of a machine's camera."""
