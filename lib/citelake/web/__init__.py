"""The polite HTTP client, and what is fetched with it: robots.txt, sitemaps, links, CDX."""
