"""Checks which links have changed or rotted."""
