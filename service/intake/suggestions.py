"""Advice for a name that is no option. A wrong guess misleads, so only a likely one is given."""

import difflib
from collections.abc import Mapping

from pydantic.alias_generators import to_snake

from driftmeans.service.intake.shapes import Shape

# What other tools call each option.
_OTHER_NAMES = {
    "k": ("n_clusters", "clusters", "num_clusters", "centers"),
    "k_max": ("max_k", "max_clusters"),
    "k_min": ("min_k", "min_clusters"),
    "seed": ("random_state", "random_seed"),
    "restarts": ("n_init", "nstart", "nredo"),
    "init_centroids": ("init", "centroids", "initial_centroids"),
    "scale": ("transform", "normalize", "normalise", "standardize", "standardise", "scaling"),
    "metric": ("distance",),
    "features": ("columns", "usecols", "include"),
    "ignore": ("exclude", "drop_columns"),
    "weights": ("sample_weight",),
    "time_limit": ("timeout", "max_time"),
    "delimiter": ("sep", "separator"),
    "encoding": ("charset",),
    "sheet": ("sheet_name",),
    "min_size": ("size_min",),
    "max_size": ("size_max",),
    "webhook_url": ("callback", "callback_url"),
    "revision": ("version", "rev"),
    "limit": ("page_size", "per_page"),
}
# Close enough for one slip of the hand in a name of four letters.
_LEAST_SIMILARITY = 0.75


def suggest(name: str, options: Mapping[str, Shape]) -> str | None:
    word = to_snake(name[:80])
    guesses = [
        *(option for option in options if word in (option, *_OTHER_NAMES.get(option, ()))),
        *(option for option in options if option.startswith(f"{word}_")),
        *difflib.get_close_matches(word, options, n=1, cutoff=_LEAST_SIMILARITY),
    ][:1]
    guesses += [f"{option}={word}" for option, shape in options.items() if word in shape.words][:1]
    return f"Did you mean {' or '.join(f'`{guess}`' for guess in guesses)}?" if guesses else None
