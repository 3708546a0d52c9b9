"""Where the shipped model is. Light enough for commands that must answer at once."""

import hashlib
from importlib import resources

MODEL_FILE = "model.json"


def model_bytes() -> bytes:
    return resources.files("citelake.matching").joinpath(MODEL_FILE).read_bytes()


def model_digest() -> str:
    """Changes whenever the shipped model does."""
    return hashlib.sha256(model_bytes()).hexdigest()[:16]
