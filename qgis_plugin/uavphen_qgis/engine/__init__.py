"""Finding, setting up and running the engine."""
