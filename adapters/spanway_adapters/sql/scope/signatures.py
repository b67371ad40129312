"""The types of the casts and built-in functions that rules commonly use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.scope.claims import Kind


@dataclass(frozen=True, slots=True)
class Signature:
    result: Kind
    arguments: Sequence[Kind] = ()
    """The last stands for all further ones. Empty where they vary."""


def _each(names: str, result: Kind, *arguments: Kind) -> dict[str, Signature]:
    return dict.fromkeys(words(names), Signature(result, arguments))


SIGNATURES: Mapping[str, Signature] = {
    **_each("lower upper lcase ucase trim ltrim rtrim replace concat concat_ws md5 group_concat", "text", "text"),
    **_each("substr substring mid left right", "text", "text", "integer"),
    **_each("substring_index split_part", "text", "text", "text", "integer"),
    **_each("hex json_unquote json_value bin_to_uuid date_format strftime printf", "text"),
    **_each("length char_length instr find_in_set strpos", "number", "text"),
    **_each("abs ceil ceiling floor mod power sign sum avg", "number", "number"),
    **_each("round", "number", "number", "integer"),
    **_each("count year month day hour datediff timestampdiff extract julianday unixepoch unix_timestamp", "number"),
    **_each("date datetime now curdate utc_date utc_timestamp date_add date_sub from_unixtime", "moment"),
}
CLOCKS = words("current_date current_timestamp")
CHOOSERS = words("coalesce ifnull nullif min max least greatest unnest any all some")
"""Each gives one of its arguments, or of their items."""
SEARCHERS = words("list_contains list_has list_has_any list_has_all array_contains array_has array_has_any contains")

CASTS: Mapping[str, Kind] = {
    **dict.fromkeys(words("int integer int2 int4 int8 bigint smallint signed unsigned"), "integer"),
    **dict.fromkeys(words("decimal numeric real double float"), "number"),
    **dict.fromkeys(words("char character varchar text uuid timestamptz"), "text"),
    **dict.fromkeys(words("bool boolean"), "boolean"),
    **dict.fromkeys(words("date datetime"), "moment"),
}
