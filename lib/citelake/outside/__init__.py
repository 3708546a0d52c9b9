"""Gives the references that lead to no work of the lake a target: an outside work."""
