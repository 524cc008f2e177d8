"""The speed benchmark. Run it as `python -m benchmarks.speed`."""
