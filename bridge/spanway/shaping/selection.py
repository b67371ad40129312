"""`_select`: a JMESPath expression, checked before the call and evaluated within bounds after it."""

from collections.abc import Iterator
from typing import Any, cast

from spanway.errors import CallError, did_you_mean

Node = dict[str, Any]
_LONGEST = 2000
_EXAMPLE = "It is JMESPath, such as items[?state=='open' && size > `3`].{id: id, by: user.login}. Quote \"odd-names\"."
_PROJECTIONS = ("projection", "filter_projection", "flatten")


class Selection:
    def __init__(self, expression: Any) -> None:
        """Raises CallError unless `expression` is JMESPath."""
        import jmespath

        if not isinstance(expression, str) or len(expression) > _LONGEST:
            raise CallError(
                "invalid_arguments", f"_select must be a string of at most {_LONGEST} characters.", _EXAMPLE
            )
        try:
            self._tree = cast(Node, jmespath.compile(expression).parsed)
            for node in _nodes(self._tree):
                _check(node)
        except ValueError as error:
            reason = str(error).splitlines()[0].removesuffix(":").removesuffix(", for expression")
            raise CallError("invalid_arguments", f"_select is not valid: {reason[:200]}.", _EXAMPLE) from None
        except RecursionError:
            raise CallError("invalid_arguments", "_select is nested too deeply.", _EXAMPLE) from None

    def apply(self, value: Any, size: int) -> Any:
        """Evaluate it on a reply of `size` bytes, or raise CallError. This may take seconds: call it in a thread."""
        from spanway.shaping.evaluation import evaluate

        return evaluate(self._tree, value, size)

    def maps_over(self, members: tuple[str, ...]) -> bool:
        """Whether it treats each item of the list at `members` alone, so that pages can be selected one by one."""
        return _projected(self._tree) == members


def _nodes(node: Node) -> Iterator[Node]:
    yield node
    for child in node["children"]:
        if isinstance(child, dict):
            yield from _nodes(child)


def _check(node: Node) -> None:
    """Find now what the library would find only once the call had been made."""
    from jmespath.functions import Functions

    if node["type"] == "slice" and node["children"][2] == 0:
        raise ValueError("the step of a slice cannot be 0")
    if node["type"] != "function_expression":
        return
    name, count, known = node["value"], len(node["children"]), Functions.FUNCTION_TABLE
    if name not in known:
        hint = did_you_mean(str(name), known, f"There are {', '.join(sorted(known))}.")
        raise CallError("invalid_arguments", f"_select calls {name}(), which JMESPath does not have.", hint)
    signature = known[name]["signature"]
    if count < len(signature) or (count > len(signature) and not signature[-1].get("variadic")):
        raise ValueError(f"{name}() takes {len(signature)} argument(s), not {count}")


def _projected(node: Node) -> tuple[str, ...] | None:
    """The path of the list that `node` projects, filters or flattens."""
    if node["type"] in _PROJECTIONS:
        source = node["children"][0]
        return _projected(source) if _members(source) is None else _members(source)
    if node["type"] != "subexpression":
        return None
    *way, last = node["children"]
    head, tail = _members(node | {"children": way}), _projected(last)
    return None if head is None or tail is None else head + tail


def _members(node: Node) -> tuple[str, ...] | None:
    """The names in a plain path such as `data.items`."""
    if node["type"] in ("identity", "current"):
        return ()
    if node["type"] == "field":
        return (node["value"],)
    if node["type"] != "subexpression":
        return None
    steps = [_members(child) for child in node["children"]]
    return None if None in steps else tuple(name for step in steps for name in step or ())
