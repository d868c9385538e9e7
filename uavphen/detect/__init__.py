"""Boxes on images: models, runtimes, image reading and slicing."""
