"""From an estimator's parameters to the search's arguments, checked by a job's own rules."""

import math
from collections.abc import Mapping
from dataclasses import fields
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError
from sklearn.utils.validation import check_random_state, check_scalar

from driftmeans.kernels.control import Control
from driftmeans.options import Options
from driftmeans.search.k_range import KRange
from driftmeans.search.plan import SearchPlan

# The two options that go by scikit-learn's names.
_PARAMETER_OF = {"k": "n_clusters", "seed": "random_state"}


class Search(NamedTuple):
    k: int | KRange
    plan: SearchPlan
    control: Control


def search_for(parameters: Mapping[str, Any]) -> Search:
    options = _options(parameters)
    threads = parameters["n_threads"]
    if threads is not None:
        check_scalar(threads, "n_threads", Integral, min_val=1)
    return Search(
        k=KRange(options.k_min, options.k_max) if options.k == "auto" else options.k,
        plan=SearchPlan(
            **{field.name: getattr(options, field.name) for field in fields(SearchPlan)}
        ),
        control=Control(
            time_limit=math.inf if parameters["time_limit"] is None else options.time_limit,
            threads=threads,
        ),
    )


def _options(parameters: Mapping[str, Any]) -> Options:
    given = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in parameters.items()
        if name in Options.model_fields and value is not None
    }
    k = parameters["n_clusters"]
    given["k"] = k.item() if isinstance(k, np.generic) else k
    given["seed"] = _seed(parameters["random_state"])
    try:
        return Options.model_validate(given, strict=True)
    except ValidationError as error:
        fault = error.errors()[0]
        message = fault["msg"].removeprefix("Value error, ")
        if fault["loc"]:
            name = str(fault["loc"][0])
            message = f"{_PARAMETER_OF.get(name, name)}={fault['input']!r}: {message}"
        raise ValueError(f"{message}.") from None


def _seed(random_state: Any) -> int:
    """An integer is the seed itself, so that it gives the labels of a job with that `seed`."""
    if isinstance(random_state, Integral):
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31))
