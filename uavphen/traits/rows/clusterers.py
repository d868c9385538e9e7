"""The ways to sort an image's plants into rows. This module is light, so that the command line can list them."""

import enum


class Clusterer(enum.StrEnum):
    PEAKS = "peaks"
    AFFINITY = "affinity"
    DBSCAN = "dbscan"
    OPTICS = "optics"
