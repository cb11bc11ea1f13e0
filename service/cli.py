"""The `driftmeans` command."""

import argparse
import sys
from importlib.metadata import version
from typing import Any

from pydantic import ValidationError

from driftmeans.service.launch import roles
from driftmeans.service.launch.cpu import check_cpu
from driftmeans.service.launch.supervisor import CannotStart
from driftmeans.worker.logs import configure_logging
from driftmeans.worker.settings import Settings


def main() -> None:
    flags = vars(_parser().parse_args())
    role = flags.pop("role", None)
    try:
        settings = _settings(flags)
        check_cpu()
        configure_logging(settings.log_level)
        {None: roles.run_all, "api": roles.run_api, "worker": roles.run_workers}[role](settings)
    except (CannotStart, OSError) as error:
        sys.exit(f"driftmeans: {error}")
    except KeyboardInterrupt:
        pass


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="driftmeans",
        description="A REST clustering service. With no role, runs the API, the workers and, "
        "unless DRIFTMEANS_REDIS_URL is set, a private Redis.",
        epilog="Every setting, these included, is also a DRIFTMEANS_* environment variable.",
    )
    parser.add_argument(
        "role", nargs="?", choices=["api", "worker"], help="one role, against DRIFTMEANS_REDIS_URL"
    )
    for name, metavar, purpose in [
        ("host", "HOST", "address to listen on"),
        ("port", "PORT", "port to listen on"),
        ("data_dir", "DIR", "where the private Redis and the uploaded tables are kept"),
        ("workers", "N", "worker processes; small, medium and large jobs each get at least one"),
    ]:
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            metavar=metavar,
            default=argparse.SUPPRESS,
            help=f"{purpose} (default: {Settings.model_fields[name].default})".replace("%", "%%"),
        )
    parser.add_argument("--version", action="version", version=version("driftmeans"))
    return parser


def _settings(flags: dict[str, Any]) -> Settings:
    try:
        return Settings(**flags)
    except ValidationError as error:
        # Never the value: it may be a secret.
        fault = error.errors()[0]
        where = "".join(f"DRIFTMEANS_{str(name).upper()}: " for name in fault["loc"][:1])
        raise CannotStart(where + fault["msg"].removeprefix("Value error, ")) from None
