"""Tells a repository's manager whether harvesters can get its content, and what to change."""
