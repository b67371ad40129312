"""Every call takes this one path, whether it came as a tool, a resource, a completion or from the command line."""

from collections.abc import Callable, Sequence

from spanway.adapter import Arguments, Caller, CallError, Lookup, Plan, Result, Text
from spanway.catalog import resources
from spanway.catalog.catalog import Catalog
from spanway.catalog.tools import Tool
from spanway.catalog.view import View
from spanway.dispatch.approval import Approvals
from spanway.dispatch.call import Call
from spanway.dispatch.channel import Channel
from spanway.dispatch.ledger import Ledger, Line
from spanway.dispatch.supervision import Supervisor
from spanway.policy.sealing import Sealer
from spanway.policy.state import State
from spanway.results import Json


class Dispatcher:
    def __init__(self, catalog: Callable[[], Catalog], ledger: Ledger, state: State, sealer: Sealer) -> None:
        self.supervisor = Supervisor()
        self._catalog = catalog
        self._ledger = ledger
        self._state = state
        self._sealer = sealer
        self._approvals = Approvals(sealer, state, self.supervisor)

    async def call(self, caller: Caller, name: str, arguments: Arguments, channel: Channel) -> tuple[Tool, Result]:
        catalog = self._catalog()
        with self._ledger.line(caller, "tools/call", name, arguments, catalog.every_mask) as line:
            view = catalog.view(caller)
            tool, arguments = view.find(name, arguments)
            return tool, await self._dispatch(line, view, tool, arguments, channel)

    async def _dispatch(self, line: Line, view: View, tool: Tool, arguments: Arguments, channel: Channel) -> Result:
        call = Call(line, tool, view.access(tool), arguments, channel, self._sealer, self.supervisor)
        if not self._approvals.were_asked(call):
            await self._take_turn(line.caller, view)
        plan = await call.plan()
        if plan.writes and call.grant.writes != "allow":
            await self._approvals.require(call, plan)
            self._require_unchanged(view)
        if plan.writes:
            await line.before_write()
        return line.succeeded(await call.execute(plan))

    async def read(self, caller: Caller, uri: str, channel: Channel) -> Result:
        catalog = self._catalog()
        with self._ledger.line(caller, "resources/read", None, {"uri": uri}, catalog.every_mask) as line:
            view = catalog.view(caller)
            found = await resources.resolve(view, uri)
            if not isinstance(found, Text):
                return await self._dispatch(line, view, *found, channel)
            await self._take_turn(caller, view)
            return line.succeeded(Result(found))

    async def complete(self, caller: Caller, uri: str, argument: str, prefix: str, given: Arguments) -> Sequence[str]:
        """Suggestions that the catalog holds are free. Those that take a read are a call like any other."""
        catalog = self._catalog()
        view = catalog.view(caller)
        found = await resources.complete(view, uri, argument, prefix, given)
        if not isinstance(found, Lookup):
            return found
        if (read := resources.as_call(resources.offer_of(view, uri), found)) is None:
            return ()
        with self._ledger.line(caller, "completion/complete", None, {"uri": uri}, catalog.every_mask) as line:
            content = (await self._dispatch(line, view, *read, Channel())).content
        return found.values(content.value) if isinstance(content, Json) else ()

    async def rehearse(self, caller: Caller, name: str, arguments: Arguments) -> Plan:
        """What a call would do. Nothing is sent, so nothing is recorded."""
        view = self._catalog().view(caller)
        tool, arguments = view.find(name, arguments)
        line = self._ledger.line(caller, "tools/call", name, arguments, self._catalog().every_mask)
        return await Call(line, tool, view.access(tool), arguments, Channel(), self._sealer, self.supervisor).plan()

    def _require_unchanged(self, view: View) -> None:
        """A person may take minutes to answer, and the operator may have turned writes off meanwhile."""
        if self._catalog().loaded.config != view.config:
            raise CallError("denied", "The config changed while this write waited.", "Make the call afresh.")

    async def _take_turn(self, caller: Caller, view: View) -> None:
        self.supervisor.admit()
        if view.rate:
            await self._state.take(caller.name, view.rate)
