"""What is kept of past play: replay, episodic dictionaries and the density model."""
