"""Policies whose decisions or goals last several steps."""
