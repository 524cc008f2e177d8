"""Finds out what is wrong with a game, or with a run."""
