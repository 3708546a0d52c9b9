"""Harvests OAI-PMH repositories."""
