"""A pytest plugin that fails a run in which anything was skipped. `.ci/run` loads it with `-p`."""

import pytest


def pytest_sessionfinish(session):
    terminal = session.config.pluginmanager.get_plugin("terminalreporter")
    if terminal.stats.get("skipped"):
        terminal.write_line("\nNo test may be skipped here: install what it needs.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
