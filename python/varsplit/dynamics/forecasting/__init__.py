"""Networks that predict a structure's response: their training, and Monte Carlo dropout."""
