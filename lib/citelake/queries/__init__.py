"""Answers questions about a built lake."""
