"""The fault test, which docs/faults.md describes."""
