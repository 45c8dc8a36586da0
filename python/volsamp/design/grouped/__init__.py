"""The search for designs whose runs come in groups, on given units, or serve several models."""
