"""The HTML report, with its summaries and charts."""
