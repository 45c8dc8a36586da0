"""The convex relaxation of a problem, and the bound that it puts on every design."""
