"""Flags and the terminal, for all commands."""
