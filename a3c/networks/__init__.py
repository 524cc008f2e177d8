"""Encoders, recurrent cores, heads and distributions."""
