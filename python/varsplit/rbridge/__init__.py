"""R, through rpy2 and pymer4, in a process of its own."""
