"""Actors in other processes, and the messages that they exchange with the global network."""
