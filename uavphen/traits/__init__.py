"""From organs to figures for cells and plots."""
