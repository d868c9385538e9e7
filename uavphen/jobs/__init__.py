"""Whole jobs. Each command is one function here."""
