"""Further policy methods."""
