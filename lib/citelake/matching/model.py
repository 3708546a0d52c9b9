"""Where the shipped model is. Light enough for commands that must answer at once."""

import hashlib
import json
from importlib import resources
from pathlib import Path

MODEL_FILE = "model.json"


def model_bytes() -> bytes:
    return resources.files("citelake.matching").joinpath(MODEL_FILE).read_bytes()


def model_digest() -> str:
    """Changes whenever the shipped model does."""
    return hashlib.sha256(model_bytes()).hexdigest()[:16]


def labels_digest(truth_file: Path) -> str:
    return hashlib.sha256(truth_file.read_bytes()).hexdigest()


def was_fitted_to(truth_file: Path) -> bool:
    """Whether the shipped model learned from these labels, so that a score on them flatters it."""
    return labels_digest(truth_file) in json.loads(model_bytes())["fitted_to"]
