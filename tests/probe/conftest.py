import json
import sys
from pathlib import Path

import pytest


@pytest.fixture
def old_server(tmp_path):
    """Makes the command of a handshake-era server that lists the given tools."""

    def command(*tools):
        (tmp_path / "tools.json").write_text(json.dumps(tools))
        return [sys.executable, str(Path(__file__).with_name("server.py")), str(tmp_path)]

    return command
