"""The usual build of polars needs AVX2, and ends its process on a CPU that lacks it."""

import platform
from importlib.util import find_spec

from driftmeans.service.launch.supervisor import CannotStart


def check_cpu() -> None:
    if platform.machine() != "x86_64" or find_spec("_polars_runtime_compat"):
        return
    # Imported late, since other machines need not wait for it.
    from llvmlite.binding import get_host_cpu_features

    if not get_host_cpu_features().get("avx2"):
        raise CannotStart(
            "This CPU has no AVX2, which the installed build of polars needs. "
            "Add the build that does not: pip install 'polars[rtcompat]'"
        )
