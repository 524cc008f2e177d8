"""Where steps come from: the Atari emulator, any Gymnasium environment, and finding the one that a user names."""
