"""Counts which sources hold which DOIs."""
