"""Pull mode: games that run their own loop, send what they see and ask what to do."""
