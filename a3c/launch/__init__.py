"""Resolves and validates a run, without TensorFlow."""
