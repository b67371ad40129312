import hashlib
import re

from hypothesis import given
from hypothesis import strategies as st

from spanway.catalog.names import fitted, portable_names


@given(st.lists(st.text("ab_/ .é", max_size=4) | st.text(min_size=40, max_size=70), max_size=8))
def test_names_are_portable_and_unique(wishes):
    names = [fitted(name) for name in portable_names([(wish, str(at)) for at, wish in enumerate(wishes)])]
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,48}", name) for name in names)
    assert len(set(names)) == len(names)


def test_a_long_name_keeps_its_head_and_gains_a_digest():
    name = "a" * 49
    assert fitted(name) == "a" * 39 + "_" + hashlib.sha256(name.encode()).hexdigest()[:8]
    assert fitted(name[1:]) == name[1:]


def test_a_newcomer_does_not_take_a_name_from_its_owner():
    assert portable_names([("get/pet", "GET /b"), ("get_pet", "GET /a")])[1] == "get_pet"
