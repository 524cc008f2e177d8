"""Measurements behind docs/performance.md. Run one at a time, from the checkout: `python -m benchmarks.NAME`."""
