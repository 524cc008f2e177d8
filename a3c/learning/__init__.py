"""Turns rollouts into updates of the global network."""
