"""Queues, messages, Redis and Ray."""
