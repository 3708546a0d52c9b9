"""Measures each work by its citations."""
