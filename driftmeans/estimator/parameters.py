"""From an estimator's parameters to the search's arguments, checked by a job's own rules."""

import math
from collections.abc import Mapping
from dataclasses import fields
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError
from sklearn.utils.validation import check_random_state, check_scalar

from driftmeans.kernels.control import Control
from driftmeans.options import Options
from driftmeans.options.sizes import SizeOptions
from driftmeans.search.k_range import KRange
from driftmeans.search.plan import SearchPlan
from driftmeans.search.size_limits import SizeLimits

# The two options that go by scikit-learn's names.
_PARAMETER_OF = {"k": "n_clusters", "seed": "random_state"}
_OPTIONS = {*Options.model_fields, *SizeOptions.model_fields}

Group = TypeVar("Group", bound=BaseModel)


class Search(NamedTuple):
    k: int | KRange
    plan: SearchPlan
    limits: SizeLimits
    control: Control


def search_for(parameters: Mapping[str, Any]) -> Search:
    given = {name: _plain(value) for name, value in parameters.items() if name in _OPTIONS}
    given = {name: value for name, value in given.items() if value is not None}
    sizes = {name: given.pop(name, None) for name in SizeOptions.model_fields}
    given |= {"k": _plain(parameters["n_clusters"]), "seed": _seed(parameters["random_state"])}
    options = _validated(Options, given)
    threads = parameters["n_threads"]
    if threads is not None:
        check_scalar(threads, "n_threads", Integral, min_val=1)
    return Search(
        k=KRange(options.k_min, options.k_max) if options.k == "auto" else options.k,
        plan=SearchPlan(
            **{field.name: getattr(options, field.name) for field in fields(SearchPlan)}
        ),
        limits=SizeLimits(**dict(_validated(SizeOptions, sizes))),
        control=Control(
            time_limit=math.inf if parameters["time_limit"] is None else options.time_limit,
            threads=threads,
        ),
    )


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays, such as a grid search passes, as Python's own."""
    is_numpy = hasattr(value, "__array__") or isinstance(value, tuple | list)
    return np.asarray(value).tolist() if is_numpy else value


def _validated(group: type[Group], given: Mapping[str, Any]) -> Group:
    try:
        return group.model_validate(given, strict=True)
    except ValidationError as error:
        # Of a number or a list, the longest location is that of the item at fault.
        fault = max(error.errors(), key=lambda fault: len(fault["loc"]))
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
