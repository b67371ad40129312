"""Why a request is turned away, in the terms of RFC 6750."""

from typing import Literal

from spanway.errors import SpanwayError

Problem = Literal["unauthorized", "invalid_request", "invalid_token", "insufficient_scope", "temporarily_unavailable"]

_STATUS: dict[Problem, int] = {
    "unauthorized": 401,
    "invalid_request": 400,
    "invalid_token": 401,
    "insufficient_scope": 403,
    "temporarily_unavailable": 503,
}


class Refusal(SpanwayError):
    """`reason` goes into a header and the audit, so it is our own words and never a part of the request."""

    def __init__(self, problem: Problem, reason: str, *, caller: str | None = None) -> None:
        super().__init__(reason)
        self.problem = problem
        self.reason = reason
        self.caller = caller
        """Who it was, if that much is proven."""
        self.directions: dict[str, str] = {}
        """The parameters of the challenge that tell a client where to get a token."""

    @property
    def status(self) -> int:
        return _STATUS[self.problem]

    @property
    def body(self) -> dict[str, str]:
        return {"error": self.problem, "error_description": self.reason}

    @property
    def challenge(self) -> str:
        # A request that carried no credential is told of no error.
        parameters = {"realm": "spanway"} | ({} if self.problem == "unauthorized" else self.body) | self.directions
        return "Bearer " + ", ".join(f'{name}="{value}"' for name, value in parameters.items())

    @property
    def headers(self) -> dict[str, str]:
        return {"Retry-After": "5"} if self.status == 503 else {"WWW-Authenticate": self.challenge}
