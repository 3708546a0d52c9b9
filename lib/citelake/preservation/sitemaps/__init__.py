"""Finds sites' sitemaps and lists their URLs."""
