"""Pull mode: the demo in a real browser, and the latency of an answer."""
