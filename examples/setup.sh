# Sourced by each example: a scratch folder with the demo's database, and a way to start a server.
set -euo pipefail
cd "$(dirname "$0")"
[ -x ../../.venv/bin/spanway ] || ../../scripts/install
PATH=$PWD/../../.venv/bin:$PATH

scratch=$(mktemp -d)
server=
trap 'stop; rm -rf "$scratch"' EXIT

export XDG_STATE_HOME=$scratch SALES_DATABASE=$scratch/shop.db PORT=${PORT:-8701}
python -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.stdin.buffer.read().decode())' \
    "$SALES_DATABASE" <../../bridge/spanway/demo/shop.sql

# Runs a command in the background until the example ends, and returns once it listens on $PORT.
start() {
    "$@" >"$scratch/server.log" 2>&1 &
    server=$!
    until (: <"/dev/tcp/127.0.0.1/$PORT") 2>/dev/null; do
        kill -0 "$server" 2>/dev/null || { cat "$scratch/server.log" >&2 && exit 1; }
        sleep 0.1
    done
}

stop() {
    [ -z "$server" ] || { kill "$server" && wait "$server"; } 2>/dev/null || true
    server=
}

say() { printf '\n# %s\n' "$1"; }
