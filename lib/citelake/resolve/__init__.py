"""Matches a user's own references, explains a verdict, and measures the matcher."""
