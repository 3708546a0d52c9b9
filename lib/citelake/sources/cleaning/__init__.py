"""Cleans the values that several formats have: dates, names, pages and the like."""
