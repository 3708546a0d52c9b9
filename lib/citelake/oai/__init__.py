"""OAI-PMH: harvest repositories, audit them, and serve a folder as one."""
