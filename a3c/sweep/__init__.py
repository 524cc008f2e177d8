"""Trains several settings and seeds as ordinary runs, and ranks them."""
