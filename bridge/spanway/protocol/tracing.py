"""Carries the caller's trace through to the backend, with a span of our own when a tracer is set up."""

import re
from collections.abc import Mapping
from typing import Any

from mcp import MCPError
from mcp.server import CallNext, HandlerResult, ServerRequestContext
from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from spanway import redaction

_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_PROPAGATOR = TraceContextTextMapPropagator()


def is_on() -> bool:
    return not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider | trace.NoOpTracerProvider)


def headers_for_backend(ctx: ServerRequestContext[Any]) -> Mapping[str, str]:
    if not trace.get_current_span().is_recording():
        return _incoming(ctx)
    headers: dict[str, str] = {}
    _PROPAGATOR.inject(headers)
    return headers


async def in_span(ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
    """Middleware. Unlike the SDK's, it reads the HTTP header too and keeps error texts out of the span."""
    attributes = {"mcp.method.name": ctx.method[:80], "mcp.protocol.version": ctx.protocol_version}
    name = ctx.method[:80]
    if ctx.method == "tools/call":
        tool = redaction.scrub(str((ctx.params or {}).get("name")))[:80]
        attributes |= {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
        name = f"{name} {tool}"
    parent = _PROPAGATOR.extract(incoming) if (incoming := _incoming(ctx)) else None
    with trace.get_tracer("spanway").start_as_current_span(
        name, parent, trace.SpanKind.SERVER, attributes, record_exception=False, set_status_on_exception=False
    ) as span:
        try:
            result = await call_next(ctx)
        except Exception as error:
            _fail(span, str(error.error.code) if isinstance(error, MCPError) else type(error).__name__)
            raise
        if isinstance(result, dict) and result.get("isError"):
            _fail(span, "tool_error")
        return result


def _fail(span: trace.Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(trace.StatusCode.ERROR)


def _incoming(ctx: ServerRequestContext[Any]) -> dict[str, str]:
    """Only a well-formed traceparent: free text from a caller never becomes a header."""
    given = (ctx.meta or {}).get("traceparent")
    if given is None and ctx.request is not None:
        given = ctx.request.headers.get("traceparent")
    return {"traceparent": given} if isinstance(given, str) and _TRACEPARENT.fullmatch(given) else {}
