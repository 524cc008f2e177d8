"""IMPALA, Redis and Ray beside the threaded trainer."""
