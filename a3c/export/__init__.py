"""Turns an agent into a SavedModel."""
