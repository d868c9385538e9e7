"""Data sets, training, evaluation and labelling."""
