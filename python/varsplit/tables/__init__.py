"""Read a user's table."""
