"""The machinery of optimal design: spaces, models, criteria, bounds and the search."""
