"""Finds URLs, checks them, and lists those that an archive lacks."""
