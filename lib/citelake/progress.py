"""Jobs name their steps here; whoever listens to the logger can show them."""

import logging

LOGGER = logging.getLogger("citelake.progress")


def step(description: str) -> None:
    LOGGER.info(description)
