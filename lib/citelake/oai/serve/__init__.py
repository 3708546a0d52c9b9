"""Serves any folder as an OAI-PMH repository, as mod_oai does for a web server."""
