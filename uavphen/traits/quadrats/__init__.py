"""Photos of a counting frame laid on a crop."""
