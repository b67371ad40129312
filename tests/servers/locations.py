"""Where the tests' servers are installed, and how to get one that is not.

scripts/install-servers runs this file before any environment exists, so it uses the standard library alone:
with a name it prints that program's path, and without one it lists what is missing.
"""

import glob
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
# Root runs the servers as nobody, who cannot start a program that lies in a private folder such as /root.
IS_PRIVATE = IS_ROOT and not all(folder.stat().st_mode & stat.S_IXOTH for folder in (CHECKOUT, *CHECKOUT.parents))
SERVERS = Path("/opt/spanway-test-servers") if IS_PRIVATE else CHECKOUT / ".servers"
NODE_MODULES = SERVERS / "npm" / "node_modules"

WITH_CONDA = "install micromamba or conda, then run scripts/install-servers"
HOW_TO_GET = {
    "postgres": "install PostgreSQL (apt-get install postgresql, or brew install postgresql)",
    "mariadbd": "install MariaDB (apt-get install mariadb-server, or brew install mariadb)",
    "redis-server": "install Redis (apt-get install redis-server, or brew install redis)",
    "mysqld": WITH_CONDA,
    "gitea": WITH_CONDA,
    "node": f"install Node.js 22 or later, or {WITH_CONDA}",
}
COMPANIONS = {"initdb": "postgres", "psql": "postgres", "pg_ctl": "postgres", "mariadb-install-db": "mariadbd"}


def _version(path):
    return subprocess.run([path, "--version"], capture_output=True, text=True, timeout=60).stdout


def _is_suitable(name, path):
    if name == "mysqld":  # MariaDB installs a mysqld of its own
        return "MariaDB" not in _version(path)
    if name == "node":
        major = _version(path).lstrip("v").partition(".")[0]
        return major.isdigit() and int(major) >= 22
    return True


def locate(name):
    """The path of a program, or None. A server's tools come from its own folder first, so that their versions agree."""
    server = locate(COMPANIONS[name]) if name in COMPANIONS else None
    folders = [
        *([os.path.dirname(os.path.realpath(server))] if server else []),
        *filter(None, os.environ.get("SPANWAY_TEST_PATH", "").split(os.pathsep)),
        *sorted(glob.glob(f"{glob.escape(str(SERVERS))}/*/bin")),
        *sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True),
        *os.get_exec_path(),
        "/usr/sbin",
    ]
    found = filter(None, (shutil.which(name, path=folder) for folder in folders))
    return next((path for path in found if _is_suitable(name, path)), None)


def how_to_get(name):
    return HOW_TO_GET.get(COMPANIONS.get(name, name), "run scripts/install-servers")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        path = locate(sys.argv[1])
        print(path or "")
        sys.exit(path is None)
    for name, advice in HOW_TO_GET.items():
        if not locate(name):
            print(f"The tests that need {name} will be skipped: {advice}.")
    if not (SERVERS / "npm" / "installed").exists():
        print("The OpenID and conformance tests will be skipped: they need Node.js 22 or later, with npm.")
