"""Many files, in the layouts that training tools write, become one tidy table."""
