import pytest

from spanway import exactjson
from spanway.errors import CallError
from spanway.shaping import evaluation
from spanway.shaping.selection import Selection

REPLY = '{"items":[{"n":"b","p":0.10},{"n":"a","p":0.2},{"n":null,"p":12345678901234567890.50}],"s":"007.50"}'


def selected(expression, reply=REPLY):
    return exactjson.dumps(Selection(expression).apply(exactjson.loads(reply), len(reply)))


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("items[].p", "[0.10,0.2,12345678901234567890.50]"),
        ("sum(items[:2].p)", "0.30"),
        ("sum(items[].p)", "12345678901234567890.80"),
        ("sum(`[]`)", "0"),
        ("avg(items[:2].p)", "0.15"),
        ("max(items[].p)", "12345678901234567890.50"),
        ("abs(items[0].p)", "0.10"),
        ("ceil(items[0].p)", "1"),
        ("min_by(items, &p).n", '"b"'),
        ("reverse(sort_by(items, &p))[].n", '["a","b"]'),
        ("items[?p > `0.15`].n", '["a"]'),
        ("items[?n > `1`]", "[]"),
        ("to_string(items[0])", r'"{\"n\":\"b\",\"p\":0.10}"'),
        ("[to_number(s), to_number('nan'), type(items[0].p)]", '[7.50,null,"number"]'),
        ("join('-', items[].n)", '"b-a"'),
    ],
)
def test_results_keep_their_digits(expression, result):
    assert selected(expression) == result


@pytest.mark.parametrize(
    ("expression", "told"),
    [
        ("items[[", "not valid"),
        ("items[?p > 5]", "`3`"),
        ("lenght(items)", 'Did you mean "length"'),
        ("length(a, b)", "takes 1"),
        ("items[::0]", "cannot be 0"),
        ("(" * 900 + "a" + ")" * 900, "too deeply"),
        ("a" * 3000, "at most 2000"),
        (["a"], "must be a string"),
    ],
)
def test_a_bad_expression_is_refused_without_a_reply(expression, told):
    with pytest.raises(CallError, match=told) as raised:
        Selection(expression)
    assert raised.value.code == "invalid_arguments"


@pytest.mark.parametrize("expression", ["sort_by(items, &n)", "length(missing)", "&items", "contains(s, `1`)"])
def test_an_expression_that_does_not_fit_the_reply_says_so(expression):
    with pytest.raises(CallError) as raised:
        selected(expression)
    assert raised.value.code == "invalid_arguments"


def test_a_literal_that_is_not_json_does_not_make_the_result_invalid():
    assert exactjson.loads(selected("[`NaN`, `1e999`]")) == [None, None]


DOUBLED = "|".join(["[@,@]"] * 60)


@pytest.mark.parametrize(
    "expression",
    [
        DOUBLED,
        f"{DOUBLED} | to_string(@) | length(@)",
        f"{DOUBLED} | @{'[]' * 60} | length(@)",
        f"({DOUBLED}) == ({DOUBLED})",
        f"contains([{DOUBLED}], {DOUBLED})",
        "s|" + "|".join(["join(@, [@,@,@])"] * 60) + "|length(@)",
        f"{DOUBLED} | length({'[*]' * 60})",
    ],
)
def test_an_expression_that_explodes_is_stopped(expression, monkeypatch):
    monkeypatch.setattr(evaluation, "CPU_SECONDS", 0.2)
    with pytest.raises(CallError) as raised:
        selected(expression)
    assert raised.value.code in ("too_large", "timeout")


@pytest.mark.parametrize(
    ("expression", "maps"),
    [
        ("data.items[].id", True),
        ("data.items[?open].{a: a}", True),
        ("data.items[*].tags[].name", True),
        ("data.other[].id", False),
        ("data.items[:5].id", False),
        ("data.items[].id | sort(@)", False),
        ("{ids: data.items[].id}", False),
    ],
)
def test_it_knows_when_items_are_treated_one_by_one(expression, maps):
    assert Selection(expression).maps_over(("data", "items")) is maps
