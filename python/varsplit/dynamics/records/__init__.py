"""Records: evenly sampled channels, and the files that they are read from."""
