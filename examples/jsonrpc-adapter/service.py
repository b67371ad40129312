"""A JSON-RPC service to try the adapter on: python service.py [PORT]"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

ACCOUNTS = {1: {"id": 1, "owner": "Ines Duarte", "email": "ines@example.com", "points": 120}}


def get(id: int) -> object:
    return ACCOUNTS[id]


def credit(id: int, points: int) -> object:
    ACCOUNTS[id]["points"] += points
    return ACCOUNTS[id]


METHODS = {"account.get": get, "account.credit": credit}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            outcome = {"result": METHODS[request["method"]](**request["params"])}
        except KeyError as error:
            outcome = {"error": {"code": -32602, "message": f"There is no {error}."}}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}).encode())


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8701), Handler).serve_forever()
