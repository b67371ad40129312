import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanway.config.sources import Mask
from spanway.errors import CallError
from spanway.policy.masking import Fields, mask_call, mask_error, mask_result, mask_value
from spanway.results import Binary, Json, Result, Text

EMAIL = Mask(fields=("email",))
DETECT = Mask(detect=("email",))


def masked_text(text, media_type, mask=EMAIL):
    return mask_result(Result(Text(text, media_type)), mask).content.text


def test_a_field_is_masked_at_any_depth_whatever_it_holds_and_whatever_its_case():
    value = {"email": None, "team": [{"EMAIL": {"work": "a"}, "emails_sent": 3}]}
    result = mask_result(Result(Json(value)), EMAIL)
    assert result.content.value == {"email": "***", "team": [{"EMAIL": "***", "emails_sent": 3}]}
    assert result.notices == {"masked": ["email"]}
    assert value["email"] is None


def test_dots_narrow_a_field_and_lists_are_not_steps():
    value = {"email": "a", "repo": {"owner": [{"email": "b", "boss": {"email": "c"}}]}, "owner.email": "d"}
    assert mask_value(value, Mask(fields=("owner.email",))) == {
        "email": "a",
        "repo": {"owner": [{"email": "***", "boss": {"email": "c"}}]},
        "owner.email": "***",
    }


def test_a_star_stands_for_part_of_a_name():
    assert mask_value({"work_email": 1, "mail": 2}, Mask(fields=("*email",))) == {"work_email": "***", "mail": 2}
    assert Fields(["owner.*email"]).leaf("Work_Email")
    assert not Fields(["owner.email"]).leaf("owner")


def test_an_escaped_name_is_still_that_name():
    assert mask_result(Result(Json.parse(r'{"\u0065mail": "a"}')), EMAIL).content.text == '{"email":"***"}'


def test_numbers_keep_their_digits():
    reply = Result(Json.parse('{"email":"a","price":1.10,"id":12345678901234567890123}'))
    assert mask_result(reply, EMAIL).content.text == '{"email":"***","price":1.10,"id":12345678901234567890123}'


def test_a_reply_that_no_mask_touches_is_passed_on_as_it_is():
    reply = Result(Json.parse('{"name": "Ada"}'))
    assert mask_result(reply, Mask(columns=("a.b",))) is reply
    assert mask_result(reply, EMAIL).content is reply.content
    assert mask_result(reply, DETECT).notices == {}


def test_cells_go_by_their_column_and_raw_json_in_them_is_read():
    table = {"columns": ["Email", "doc"], "rows": [("a", msgspec.Raw(b'{"email":"b"}'))]}
    result = mask_result(Result(Json(table), {"masked": ["customer.phone"]}), EMAIL)
    assert result.content.value == {"columns": ["Email", "doc"], "rows": [["***", {"email": "***"}]]}
    assert result.notices == {"masked": ["customer.phone", "email"]}


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ('{"email": "secret", "n": 1.10}', '{"email":"***","n":1.10}'),
        (r'{"\u0065mail": "secret"}', '{"email":"***"}'),
        ('{ "name": "Ada" }', '{ "name": "Ada" }'),
        (r'Bad input {"email": "sec\"ret", "n": 1}', 'Bad input {"email": "***", "n": 1}'),
        (r'log "{\"email\":\"secret\"}" end', r'log "{\"email\":\"***\"}" end'),
        ("got {'email': 'secret'}", "got {'email': '***'}"),
        ('{"n": 1, "email": "secr', '{"n": 1, "email": "***"'),
        ('cut {"email": ["secret", "more"]}', 'cut {"email": "***"'),
        ("GET https://h/u?email=secret&page=2", "GET https://h/u?email=***&page=2"),
        ("/u?filter%5Bemail%5D=secret&user[email]=secret", "/u?filter%5Bemail%5D=***&user[email]=***"),
        ("<u><a:Email kind='x'>secret</a:Email><email/></u>", "<u><a:Email kind='x'>***</a:Email><email/></u>"),
        ('The "email" is wrong', 'The "email" is wrong'),
    ],
)
def test_fields_are_found_inside_strings(text, masked):
    assert mask_value({"note": text}, EMAIL) == {"note": masked}


@pytest.mark.parametrize(
    ("media_type", "text", "masked"),
    [
        ("text/plain", '{"email": "secret"}', '{"email":"***"}'),
        ("application/x-ndjson", '{"email":"secret"}\r\n{"n":1}\n', '{"email":"***"}\n{"n":1}\n'),
        (
            "text/event-stream",
            ': secret\nevent: user\ndata: {"email":\ndata: "secret"}\n\ndata: [DONE]\n\n',
            'event: user\ndata: {"email":"***"}\n\ndata: [DONE]\n\n',
        ),
        ("text/csv; charset=utf-8", '\ufeffid;Email\r\n1;"sec;\nret"\r\n', "id;Email\r\n1;***\r\n"),
        ("text/tab-separated-values", "email\tid\nsecret\t1\n", "email\tid\n***\t1\n"),
        ("application/x-www-form-urlencoded", "user%5Bemail%5D=secret&n=1", "user[email]=***&n=1"),
        (
            "application/atom+xml",
            '<u xmlns:p="urn:p" email="secret"><p:email to="secret"><b>secret</b></p:email><n>1</n></u>',
            '<u xmlns:p="urn:p" email="***"><p:email to="***">***</p:email><n>1</n></u>',
        ),
        ("text/plain", "", ""),
    ],
)
def test_fields_are_found_in_other_formats(media_type, text, masked):
    assert masked_text(text, media_type) == masked


@pytest.mark.parametrize(
    "content",
    [
        Text("Ada <secret>"),
        Text("<td>secret</td>", "text/html"),
        Text("email: secret", "application/yaml"),
        Text('{"email": "secret', "application/json"),
        Text("1,secret\n2,secret\n", "text/csv"),
        Text("id,email\n1,a,secret\n", "text/csv"),
        Text("data: secret\n\n", "text/event-stream"),
        Text("<u><email>secret</u>", "text/xml"),
        Text('<!DOCTYPE u [<!ENTITY e "secret">]><u>&e;</u>', "text/xml"),
        Binary(b"secret", "image/png"),
    ],
)
def test_a_reply_that_cannot_be_masked_is_withheld(content):
    with pytest.raises(CallError, match="withheld") as raised:
        mask_result(Result(content), EMAIL)
    assert raised.value.code == "denied"
    assert "secret" not in str(raised.value)


def test_detection_reads_any_text_but_no_binary():
    assert masked_text("<p>ada@example.com", "text/html", DETECT) == "<p>***"
    assert masked_text("<a>ada&#x40;example&#46;com</a>", "text/xml", DETECT) == "<a>***</a>"
    assert masked_text("a,b\n1,2,ada@example.com", "text/csv", DETECT) == "a,b\n1,2,***"
    with pytest.raises(CallError, match="withheld"):
        mask_result(Result(Binary(b"ada@example.com")), DETECT)


def test_notices_do_not_repeat_a_masked_value():
    reply = Result(Json({"email": "ada@example.com"}), {"status": 201, "location": "/users/ada%40example.com"})
    for mask in EMAIL, DETECT:
        assert mask_result(reply, mask).notices == {"status": 201, "location": "/users/***", "masked": ["email"]}


@pytest.mark.parametrize(
    ("body", "masked"),
    [
        ({"errors": [{"email": "secret"}]}, {"errors": [{"email": "***"}]}),
        ('{"email": "secret"}', '{"email":"***"}'),
        ('{"users": [{"email": "sec', "***"),
        ("No user secret", "***"),
    ],
)
def test_the_body_of_an_error_is_masked_or_withheld(body, masked):
    error = CallError(
        "upstream_error", "GET /u?email=secret gave 422.", "Mend it.", uncertain=True, status=422, body=body
    )
    error = mask_error(error, EMAIL)
    assert error.details == {"status": 422, "body": masked}
    assert (error.message, error.hint, error.uncertain) == ("GET /u?email=*** gave 422.", "Mend it.", True)


def test_a_masked_argument_is_struck_from_the_path_that_it_filled():
    call = {"email": "ada@example.com", "page": 2}, "GET /users/ada%40example.com?page=2"
    assert mask_call(*call, EMAIL) == ({"email": "***", "page": 2}, "GET /users/***?page=2")


def test_what_is_too_deep_to_walk_is_withheld():
    deep = {"email": "secret"}
    for _ in range(2000):
        deep = [deep]
    assert mask_value(deep, EMAIL) == "***"


def wrapped(inner):
    names = st.sampled_from(["a", "b.c", "", "0"])
    return st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3) | inner.map(json.dumps)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.recursive(st.just({"eMail": "secret"}) | st.integers(), wrapped, max_leaves=8))
def test_no_nesting_hides_a_field(value):
    assert "secret" not in mask_result(Result(Json.parse(json.dumps(value))), EMAIL).content.text
