"""URLs, hosts and domains."""
