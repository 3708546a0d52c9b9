"""Reads what a web archive holds, keeps it in the lake, and finds what URLs led to."""
