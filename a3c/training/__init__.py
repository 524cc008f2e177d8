"""The trainers, which wire a run together."""
