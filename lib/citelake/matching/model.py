"""Read the shipped model's file. Imports little, since every command loads it."""

import hashlib
import json
from importlib import resources
from pathlib import Path

MODEL_FILE = "model.json"


def model_bytes() -> bytes:
    return resources.files("citelake.matching").joinpath(MODEL_FILE).read_bytes()


def model_digest() -> str:
    """Return a hash that changes whenever the shipped model does."""
    return hashlib.sha256(model_bytes()).hexdigest()[:16]


def labels_digest(truth_file: Path) -> str:
    return hashlib.sha256(truth_file.read_bytes()).hexdigest()


def was_fitted_to(truth_file: Path) -> bool:
    """Tell whether the shipped model was trained on these labels, which inflates its score."""
    return labels_digest(truth_file) in json.loads(model_bytes())["fitted_to"]
