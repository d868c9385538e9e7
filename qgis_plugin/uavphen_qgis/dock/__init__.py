"""The dock: from a flight to a checked map."""
