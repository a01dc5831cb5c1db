"""Measures the reference team against one that hands everything over as plain text. `make experiment` runs it."""
