"""Runs of format version 1, in the terms of the present version."""

from typing import Any

import numpy as np

from ..core.registry import TASKS

# Version 1 gave these to every task or every task on points. The video task ignored them.
IGNORED_BY_VIDEO = (
    *("k", "latent", "nu", "kl_doubling", "softening", "stray", "central", "anchored"),
    *("weight_decay", "pool", "decode_batch", "error", "final_weight"),
)


def settings_of_version_1(task: str, settings: dict[str, Any]) -> dict[str, Any]:
    """It had no upper bounds. A value past one, such as a share above 1, gives the same network as the bound."""
    kept = {name: value for name, value in settings.items() if task != "video" or name not in IGNORED_BY_VIDEO}
    if settings.get("preset") in ("drone", "sdd", "eth-ucy"):
        kept["unbroken"] = True
    if settings.get("scale_free") is True:
        kept["crowd_speed"] = True
    for name, field in TASKS.named(task).config_type.model_fields.items():
        for bound in field.metadata:
            if hasattr(bound, "le") and isinstance(kept.get(name), int | float):
                kept[name] = min(kept[name], bound.le)
    return kept


def weights_of_version_1(arrays: dict[str, np.ndarray], header: dict[str, Any]) -> dict[str, np.ndarray]:
    """The names of a codebook's classifier and of its loss have changed. A checkpoint's header is changed in place."""
    if "progress" in header:
        terms = header["progress"].pop("looks", [])
        header["progress"]["terms"] = [
            {name.replace("odds", "log_loss"): each[name] for name in each} for each in terms
        ]
    return {name.replace("codebook.odds.", "codebook.classifier."): array for name, array in arrays.items()}
