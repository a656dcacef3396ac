"""Models of formats 1 to 3, converted once, at load. No code that trains or predicts knows those formats.

A step edits the manifest's `params` and `state` into what `save` writes today. It may read the folder, and
put arrays into `state`, but it never writes there.
"""

from pathlib import Path
from typing import Any

import numpy as np

from wordweft.models.registry import estimator_class

Manifest = dict[str, Any]

_ADDED_STATE: Manifest = {"sharpness": None, "familiarity": False, "always_labelled": False, "labels": []}
"""What the first models lack."""


def upgrade(manifest: Manifest, folder: Path) -> None:
    if "min_texts" in estimator_class(manifest["estimator"])().get_params():
        manifest["params"]["min_texts"] = 1
    # Format 1 took a text with no known word at face value, and its probabilities must stay what they were.
    manifest["trust_in_unknown_text"] = 0.001 if manifest.get("doubts_unknown_texts") else 1.0
    if "fingerprints" in (training := manifest["training"] or {}):  # The texts' hashes must not travel.
        del training["fingerprints"]
        training["format_version"] = 2
    manifest["state"] = _ADDED_STATE | manifest["state"]
    if step := _STEPS.get(manifest["estimator"]):
        step(manifest, folder)


def _identities_between_graphs(manifest: Manifest, folder: Path) -> None:
    """Format 2 learned these matrices. Format 3 stored identities in their place, which are left unread."""
    with np.load(folder / "weights.npz") as arrays:
        between = arrays["hidden_between_kernel"]
    manifest["state"]["projected"] = not np.array_equal(between, np.eye(len(between)))


def _encoder_half(manifest: Manifest, folder: Path) -> None:
    """Format 3 kept format 2's graph of neighbours, though it was empty."""
    if "encoder_share" in manifest["state"]:
        with np.load(folder / "neighbours.npz", allow_pickle=False) as saved:
            names = saved if saved["neighbours"] else ("centre", "weights", "bias")
            manifest["state"]["arrays"] = {name: saved[name] for name in names}


_STEPS = {"WeftClassifier": _encoder_half, "InductTensorGCNClassifier": _identities_between_graphs}
