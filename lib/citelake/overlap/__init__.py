"""Which sources hold which DOIs."""
