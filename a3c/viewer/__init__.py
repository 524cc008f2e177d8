"""Shows an agent at play, in a window or a video."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
