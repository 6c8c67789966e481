"""Detect a deployed forecaster's domain shift, and correct its predictions."""
