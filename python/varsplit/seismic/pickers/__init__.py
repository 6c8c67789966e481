"""The networks that pick phases: their architecture, weights, training and prediction."""
