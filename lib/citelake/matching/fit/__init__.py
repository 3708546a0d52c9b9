"""Fit the shipped model and measure it: `python -m citelake.matching.fit DIR`."""
