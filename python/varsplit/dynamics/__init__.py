"""The domain-shift study."""
