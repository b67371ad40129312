"""Spanway as users get it: in a fresh environment, with no extra, far from the checkout."""

import os
import subprocess
import sys

import pytest

from tests.servers.locations import CHECKOUT
from tests.servers.programs import unavailable


def uv(*arguments):
    done = subprocess.run([sys.executable, "-m", "uv", *map(str, arguments)], capture_output=True, text=True)
    if "Failed to fetch" in done.stderr:
        unavailable("no package index can be reached")
    assert done.returncode == 0, done.stderr


def wheel(folder):
    """Built from the source archive, so that both are shown to be whole."""
    uv("build", CHECKOUT, "--out-dir", folder / "dist", "--python", sys.executable)
    return next(folder.glob("dist/*.whl"))


def git_url(_):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"spanway @ git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_demo_runs_outside_the_checkout(package, tmp_path):
    uv("venv", tmp_path / "venv", "--python", sys.executable)
    uv("pip", "install", "--python", tmp_path / "venv", package(tmp_path))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [tmp_path / "venv/bin/spanway", "demo"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert f"{tmp_path}/venv/bin/spanway demo --serve" in done.stdout
