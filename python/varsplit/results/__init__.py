"""The result folder: its tables, their CSV exports, and the posterior draws."""
