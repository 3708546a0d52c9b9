"""Reads the weights that score a pair. Imports little, since every command loads it."""

import hashlib
import json
from importlib import resources

MODEL_FILE = "model.json"

Model = dict[str, float]  # the weight of each piece of evidence, and the `bias`


def shipped_model() -> Model:
    return json.loads(_model_bytes())


def model_digest() -> str:
    return hashlib.sha256(_model_bytes()).hexdigest()[:16]


def _model_bytes() -> bytes:
    return resources.files("citelake.versions").joinpath(MODEL_FILE).read_bytes()
