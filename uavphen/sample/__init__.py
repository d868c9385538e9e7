"""A small simulated cotton flight whose bolls are known."""
