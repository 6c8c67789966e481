"""The window that a picker sees."""

RATE = 100  # Hz
WINDOW = 3001  # samples
