"""Plots of runs, made from their logs alone."""
