"""The study on the runner: its trainer, and its part of the report."""
