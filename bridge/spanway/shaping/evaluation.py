"""The JMESPath interpreter, with a bound on time and memory, and with numbers that keep their digits."""

import re
import time
from decimal import Context, Decimal
from functools import reduce
from typing import Any

from jmespath.exceptions import JMESPathTypeError
from jmespath.functions import Functions
from jmespath.visitor import Options, TreeInterpreter

from spanway import exactjson
from spanway.abandoning import checkpoint
from spanway.errors import CallError
from spanway.exactjson import ExactFloat

CPU_SECONDS = 2.0
_SPARE_BYTES = 2_000_000
_GROWTH = 8
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,400})(\.\d+)?([eE][+-]?\d{1,3})?", re.ASCII)
_SUMS, _MEANS = Context(prec=100), Context(prec=17)


def evaluate(tree: dict[str, Any], value: Any, size: int) -> Any:
    meter = _Meter(_SPARE_BYTES + _GROWTH * size)
    try:
        selected = _Interpreter(meter).visit(tree, value)
        meter.spend_on(selected)
    except JMESPathTypeError as error:
        wanted = " or ".join(error.expected_types)
        raise CallError(
            "invalid_arguments",
            f"_select failed: {error.function_name}() takes {wanted}, and got {error.actual_type}.",
            "Check the path, and filter out nulls first, as in items[?name] | sort_by(@, &name).",
        ) from None
    except (TypeError, ValueError, ArithmeticError, RecursionError):
        raise CallError(
            "invalid_arguments", "_select does not fit the values in this reply.", "Look at the reply without it."
        ) from None
    return selected


class _Meter:
    """What an evaluation may still use. It is charged before a value is built, since `[@, @]` doubles for free."""

    def __init__(self, allowance: int) -> None:
        self._allowance = allowance
        self._steps = 0
        self._until = time.thread_time() + CPU_SECONDS

    def step(self) -> None:
        self._steps += 1
        if self._steps % 64:
            return
        checkpoint()
        if time.thread_time() > self._until:
            raise CallError("timeout", f"_select took over {CPU_SECONDS:g} seconds.", "Simplify it, or fetch less.")

    def spend(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise CallError("too_large", "_select builds far more than the reply holds.", "Select each part once.")

    def spend_on(self, value: Any) -> None:
        self.spend(self._size(value, {}))

    def _size(self, value: Any, known: dict[int, int]) -> int:
        """About the length of `value` as JSON, in time that grows with the memory it takes."""
        if isinstance(value, str):
            return len(value) + 2
        if isinstance(value, ExactFloat):
            return len(value.text)
        if isinstance(value, int):
            return 1 + value.bit_length() // 3
        if value is None or isinstance(value, float):
            return 4
        if not isinstance(value, list | dict):
            raise TypeError("An expression reference is not a value")
        if id(value) not in known:
            self.step()
            parts = value if isinstance(value, list) else [*value, *value.values()]
            known[id(value)] = 2 + sum([self._size(part, known) for part in parts])
        return known[id(value)]


class _Interpreter(TreeInterpreter):
    def __init__(self, meter: _Meter) -> None:
        super().__init__(Options(custom_functions=_Functions(meter)))
        self._meter = meter

    def visit(self, node: Any, *values: Any, **options: Any) -> Any:
        self._meter.step()
        return super().visit(node, *values)

    def visit_flatten(self, node: Any, value: Any) -> Any:
        outer = self.visit(node["children"][0], value)
        if not isinstance(outer, list):
            return None
        self._meter.spend(sum(len(inner) for inner in outer if isinstance(inner, list)))
        return [item for inner in outer for item in (inner if isinstance(inner, list) else (inner,))]

    def visit_slice(self, node: Any, value: Any) -> Any:
        self._meter.spend(len(range(len(value))[slice(*node["children"])]) if isinstance(value, list) else 0)
        return super().visit_slice(node, value)

    def visit_comparator(self, node: Any, value: Any) -> Any:
        left, right = (self.visit(child, value) for child in node["children"])
        if isinstance(left, list | dict) and isinstance(right, list | dict):
            self._meter.spend_on(left)
        ordered = all(isinstance(side, str) for side in (left, right)) or all(map(_is_number, (left, right)))
        return self.COMPARATOR_FUNC[node["value"]](left, right) if ordered or node["value"] in ("eq", "ne") else None


class _Functions(Functions):
    def __init__(self, meter: _Meter) -> None:
        self._meter = meter

    def call_function(self, function_name: str, resolved_args: Any) -> Any:
        self._charge(function_name, resolved_args)
        if function_name in _EXACT:
            signature = self.FUNCTION_TABLE[function_name]["signature"]
            self._validate_arguments(resolved_args, signature, function_name)  # type: ignore[attr-defined]
            return _EXACT[function_name](*resolved_args)
        return super().call_function(function_name, resolved_args)

    def _charge(self, name: str, arguments: list[Any]) -> None:
        if name == "join" and isinstance(arguments[0], str) and isinstance(arguments[1], list):
            self._meter.spend(len(arguments[0]) * len(arguments[1]))
        if name in ("to_string", "join", "sort", "max", "min") or (
            name == "contains" and isinstance(arguments[1], list | dict)
        ):
            self._meter.spend_on(arguments)
        elif name not in ("length", "type", "not_null", "to_array", "starts_with", "ends_with"):
            self._meter.spend(sum(len(given) for given in arguments if isinstance(given, str | list | dict)))

    # The library knows a number by the name of its class.
    def _get_allowed_pytypes(self, types: list[str]) -> tuple[list[str], list[tuple[str, ...]]]:
        plain, items = super()._get_allowed_pytypes(types)  # type: ignore[misc]
        return list(_with_exact(plain)), [_with_exact(names) for names in items]

    def _convert_to_jmespath_type(self, pyobject: str) -> Any:
        return "number" if pyobject == ExactFloat.__name__ else super()._convert_to_jmespath_type(pyobject)  # type: ignore[misc]


def _with_exact(names: tuple[str, ...]) -> tuple[str, ...]:
    return (*names, ExactFloat.__name__) if "float" in names else names


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _decimal(number: float) -> Decimal:
    return Decimal(number.text if isinstance(number, ExactFloat) else repr(number))


def _total(numbers: list[float]) -> Decimal:
    return reduce(_SUMS.add, map(_decimal, numbers), Decimal(0))


def _to_number(value: Any) -> Any:
    if isinstance(value, str):
        digits = re.sub(r"^(-?)0+(?=\d)", r"\1", value.strip().removeprefix("+"))
        return exactjson.loads(digits) if _NUMBER.fullmatch(digits) else None
    return value if _is_number(value) else None


_EXACT: dict[str, Any] = {
    "abs": lambda number: _to_number(str(_decimal(number).copy_abs())),
    "avg": lambda numbers: _to_number(str(_MEANS.divide(_total(numbers), len(numbers)))) if numbers else None,
    "sum": lambda numbers: _to_number(str(_total(numbers))),
    "to_number": _to_number,
    "to_string": lambda value: value if isinstance(value, str) else exactjson.dumps(value),
}
