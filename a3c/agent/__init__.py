"""Loads, plays and scores a trained agent."""
