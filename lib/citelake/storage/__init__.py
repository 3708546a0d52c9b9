"""Paths and URIs, listing, atomic writes and unpacking."""
