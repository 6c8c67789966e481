"""Vibrating structures: their equations of motion, forces and reduced models."""
