"""Says which works are preserved, and which cited links have rotted."""
