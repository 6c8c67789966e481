"""Inference, which R does, and its results."""
