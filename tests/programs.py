"""Outside programs, without which a test is skipped."""

import shutil

import pytest


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on PATH")
