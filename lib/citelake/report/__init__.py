"""Builds the HTML report, with its summaries and charts."""
