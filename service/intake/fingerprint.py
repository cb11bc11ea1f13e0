"""The options' part of a request's fingerprint, which tells a retry from another request.

Stored fingerprints must match for as long as their jobs live. So an option that the caller left out
counts as the value below, whatever its default has since become, or not at all if it is newer.
"""

from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

_FORMAT_1_OPTIONS: dict[str, Any] = {
    "delimiter": None,
    "decimal": None,
    "header": None,
    "encoding": None,
    "sheet": None,
    "na_values": None,
    "k": "auto",
    "k_min": 2,
    "k_max": 10,
    "algorithm": "rdpso-kmeans",
    "variant": "tuned",
    "objective": "inertia",
    "effort": "balanced",
    "particles": None,
    "iterations": None,
    "refine_fraction": None,
    "alpha_start": 0.9,
    "alpha_end": 0.3,
    "beta": 1.45,
    "inertia_weight": 0.72,
    "c1": 1.49,
    "c2": 1.49,
    "restarts": None,
    "max_iter": None,
    "seed": 0,
    "time_limit": 600.0,
    "metric": "euclidean",
    "scale": "auto",
    "features": None,
    "ignore": None,
    "categorical": None,
    "id_column": None,
    "label_column": None,
    "weight_column": None,
    "missing": "mean",
    "match": None,
    "webhook_url": None,
    "dataset_id": None,
    "init_centroids": None,
    "weights": None,
    "true_labels": None,
}


def canonical_options(fields: BaseModel) -> bytes:
    given = fields.model_dump(exclude_unset=True, exclude={"wait", "dry_run"})
    return to_json(_FORMAT_1_OPTIONS | dict(sorted(given.items())))
