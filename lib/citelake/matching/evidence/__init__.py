"""Computes the model's features: the evidence for and against each candidate, as columns."""
