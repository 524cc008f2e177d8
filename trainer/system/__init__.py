"""Threads, signals, files and the limits of the machine."""
