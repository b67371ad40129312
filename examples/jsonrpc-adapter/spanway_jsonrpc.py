"""A Spanway adapter for a JSON-RPC 2.0 service over HTTP: one tool for each method that the config names.

It holds no line about roles, approval, masks, deadlines or audit. The core does all of that.
"""

from dataclasses import dataclass
from typing import Any

import httpx
from pydantic import Field

from spanway.adapter import (
    Adapter,
    Arguments,
    CallError,
    Claims,
    Context,
    Grant,
    Inventory,
    Json,
    Operation,
    Plan,
    Plugin,
    Result,
    Schema,
    Section,
    Source,
    SourceSettings,
    portable_names,
)


class Method(Section):
    description: str
    params: dict[str, Schema] = Field({}, description="The JSON Schema of each parameter; all are required.")
    reads: bool = Field(False, description="Whether it is free of side effects. Nothing in JSON-RPC says so.")


class Settings(SourceSettings):
    jsonrpc: str = Field(description="The URL of the service.")
    methods: dict[str, Method]


@dataclass(frozen=True, kw_only=True)
class Request(Plan):
    body: str

    def describe(self) -> str:
        return self.body


class Call(Operation[Request]):
    selectable = True

    def __init__(self, name: str, method: str, settings: Method, service: "JsonRpc") -> None:
        self.name, self.title, self.locator, self.description = name, method, method, settings.description
        self.writes = self.destructive = not settings.reads
        self.idempotent = settings.reads
        self._params, self._service = settings.params, service

    def input_schema(self) -> Schema:
        return {"type": "object", "properties": self._params, "required": list(self._params)}

    async def plan(self, arguments: Arguments, grant: Grant, claims: Claims) -> Request:
        body = Json({"jsonrpc": "2.0", "id": 1, "method": self.locator, "params": dict(arguments)})
        return Request(statement=self.locator, writes=self.writes, body=body.text)

    async def execute(self, plan: Request, context: Context) -> Result:
        match await self._service.send(plan, context):
            case {"result": result}:
                return Result(Json(result))
            case {"error": {"message": str(message)} as error}:
                raise CallError("upstream_error", message, "Check the arguments.", body=error)
        raise CallError("upstream_error", "The service did not answer in JSON-RPC.", uncertain=plan.writes)


class JsonRpc(Adapter[Settings]):
    def __init__(self, source: Source[Settings]) -> None:
        super().__init__(source)
        self._http = httpx.AsyncClient(timeout=None)  # The core cancels a call at its deadline.

    async def discover(self) -> Inventory:
        methods = self.source.settings.methods
        names = portable_names([(method, method) for method in methods])
        calls = [Call(name, method, methods[method], self) for name, method in zip(names, methods, strict=True)]
        return Inventory(title="JSON-RPC service", operations=calls)

    async def send(self, request: Request, context: Context) -> Any:
        # An empty Cookie header keeps httpx from sending one caller's cookies for another.
        headers = {"Content-Type": "application/json", "Cookie": "", **context.trace}
        if context.credential and context.credential.bearer:
            headers["Authorization"] = f"Bearer {context.credential.bearer.get_secret_value()}"
        try:
            response = await self._http.post(self.source.settings.jsonrpc, content=request.body, headers=headers)
            return Json.parse(response.content).value
        except httpx.ConnectError:
            raise CallError("unavailable", "The service cannot be reached.", "Try again later.") from None
        except (httpx.HTTPError, ValueError):
            raise CallError("upstream_error", "The service gave no answer.", uncertain=request.writes) from None

    async def aclose(self) -> None:
        await self._http.aclose()


plugin = Plugin(settings=Settings, open=JsonRpc)
