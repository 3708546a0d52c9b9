"""`Lake` and `Pipeline`, the interface for Python programs."""
