import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.harness import listen, spawn
from tests.servers.notes import NOTE

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
TRACEPARENT = f"00-{TRACE}-{PARENT}-01"


@pytest.fixture
def guarded(notes):
    settings = {"writes": "allow", "credential": {"bearer": "s3cret-token"}, "mask": {"fields": ["email"]}}
    return notes.config_file(notes.config(**settings))


async def chatter(client):
    await client.data("notes_createNote", body=NOTE | {"title": "s3cret-token\n\x1b[2J"})


async def test_json_logs_name_the_method_the_tool_and_the_caller(guarded):
    with listen("--config", guarded, "--log-format", "json") as server:
        async with server.client() as client:
            await chatter(client)
        [line] = [line for line in map(json.loads, server.log().splitlines()) if "tool" in line]
    assert (line["method"], line["tool"], line["verdict"]) == ("tools/call", "notes_createNote", "ok")
    assert line["caller"] == "http:anonymous"


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_the_wire_log_holds_the_messages_and_no_secret(guarded, tmp_path, transport):
    if transport == "stdio":
        with open(tmp_path / "log", "w") as stderr:
            async with spawn("--config", guarded, "--log-wire", stderr=stderr) as client:
                await chatter(client)
        log = (tmp_path / "log").read_text()
    else:
        with listen("--config", guarded, "--log-wire") as server:
            async with server.client(mode="legacy") as client:
                await chatter(client)
            log = server.log()
    assert [line for line in log.splitlines() if "<- " in line and "notes_createNote" in line]
    assert [line for line in log.splitlines() if "-> " in line and "Milk" in line]
    assert [text for text in ("s3cret", "ada@", "\x1b") if text in log] == []


@pytest.mark.parametrize(("given", "passed"), [(TRACEPARENT, TRACEPARENT), ("free text", None)])
async def test_without_a_tracer_a_well_formed_trace_passes_through(notes, given, passed):
    async with spawn(notes.document) as client:
        await client.mcp.call_tool("getNote", {"id": 1}, meta={"traceparent": given})
    assert notes.requests[0].headers.get("traceparent") == passed


async def test_a_span_joins_the_callers_trace_to_the_backend(notes):
    spans = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            export = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            spans.extend(
                span for resource in export.resource_spans for scope in resource.scope_spans for span in scope.spans
            )
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        with listen(
            notes.document, env={"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}"}
        ) as server:
            async with server.client(headers={"traceparent": TRACEPARENT}) as client:
                await client.data("getNote", id=1)
        collector.shutdown()
    [span] = [span for span in spans if span.name == "tools/call getNote"]
    assert (span.trace_id.hex(), span.parent_span_id.hex()) == (TRACE, PARENT)
    assert notes.requests[0].headers["traceparent"].startswith(f"00-{TRACE}-{span.span_id.hex()}")
