"""What each algorithm learns, and how fast."""
