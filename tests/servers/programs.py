"""Finding and running the real servers that the tests talk to.

with server_folder() as folder:
    set_up([program("initdb"), "-D", "data"], folder)
    port = free_port()
    with running([program("postgres"), "-D", "data", "-p", port], folder, ready=port) as process:
        ...
"""

import contextlib
import functools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.servers.locations import IS_ROOT, NODE_MODULES, how_to_get, locate

# PostgreSQL, MySQL and Gitea refuse to run as root.
USER = "nobody" if IS_ROOT else None
LOG = "server.log"

_locate = functools.cache(locate)


def unavailable(reason):
    """Skip the test, except in CI, where a skip would hide that something is no longer tested."""
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def program(name):
    """The path of a program. `mysqld` is always MySQL's, never MariaDB's, and `node` is version 22 or later."""
    return _locate(name) or unavailable(f"{name} is not installed: {how_to_get(name)}")


def node_package(name):
    """The folder of an npm package that scripts/install-servers installs."""
    program("node")
    if not (NODE_MODULES / name / "package.json").exists():
        unavailable(f"the npm package {name} is not installed: run scripts/install-servers")
    return NODE_MODULES / name


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def server_folder():
    """A temporary folder that a server may write to. pytest's `tmp_path` is closed to other users."""
    with tempfile.TemporaryDirectory(prefix="spanway-", ignore_cleanup_errors=True) as folder:
        if USER:
            shutil.chown(folder, USER)
        yield Path(folder)


def set_up(command, folder, *, env=None, user=USER):
    """Run a command to its end as the servers' user, and return what it printed."""
    done = subprocess.run(capture_output=True, text=True, timeout=240, **_launch(command, folder, env, user))
    assert done.returncode == 0, f"{command[0]} exited with {done.returncode}:\n{(done.stdout + done.stderr)[-3000:]}"
    return done.stdout


@contextlib.contextmanager
def running(command, folder, *, ready, env=None, stop=signal.SIGTERM, user=USER):
    """Run a server in `folder` and yield its process once it is `ready`: a port that listens, or a function.

    What it prints goes to server.log there. Pass `user=None` for one that must read this user's own files.
    """
    log = Path(folder, LOG)
    with log.open("ab") as output:
        options = _launch(command, folder, env, user)
        process = subprocess.Popen(stdout=output, stderr=output, start_new_session=True, **options)
    try:
        _wait(process, ready if callable(ready) else functools.partial(listening, int(ready)), log)
        yield process
    finally:
        _stop(process, stop)


def _launch(command, folder, env, user):
    return {
        "args": [str(part) for part in command],
        "cwd": folder,
        "stdin": subprocess.DEVNULL,
        "user": user,
        "env": {**os.environ, **({"HOME": str(folder), "USER": user} if user else {}), **(env or {})},
    }


def _wait(process, ready, log):
    deadline = time.monotonic() + 180
    while not ready():
        if process.poll() is not None or time.monotonic() > deadline:
            pytest.fail(f"{process.args[0]} did not start:\n{log.read_text(errors='replace')[-3000:]}", pytrace=False)
        time.sleep(0.05)


def _stop(process, how):
    process.send_signal(how)
    try:
        process.wait(30)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
