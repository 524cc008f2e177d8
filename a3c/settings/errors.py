"""Errors of settings, and of a sweep over them."""


class ConfigError(ValueError):
    """A setting is unknown, out of range, or at odds with another."""


class SweepError(RuntimeError):
    """No trial of a sweep came to a result."""
