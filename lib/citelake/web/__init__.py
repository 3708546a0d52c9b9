"""The polite HTTP client: rate limits, retries, robots.txt, and a guard on private addresses."""
