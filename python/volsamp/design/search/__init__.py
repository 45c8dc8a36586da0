"""The search for an exact design."""
