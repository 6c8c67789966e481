"""The domain-shift study of Martinez et al., on the experiment runner."""
