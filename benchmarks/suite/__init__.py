"""The Atari suite: the score after a fixed wall time, on eight games. Run it as `python -m benchmarks.suite`."""
