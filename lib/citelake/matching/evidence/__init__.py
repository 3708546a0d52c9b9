"""The evidence for and against each candidate, as named columns of numbers."""
