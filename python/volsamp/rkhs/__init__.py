"""A kernel together with a measure: mean elements and Mercer decompositions."""
