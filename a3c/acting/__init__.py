"""Turns steps into rollouts."""
