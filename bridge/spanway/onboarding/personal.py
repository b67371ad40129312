"""Guesses from its name whether a column or a JSON member holds personal data or a secret."""

import re
from collections.abc import Iterable

from spanway.policy.grants import Grant, matches
from spanway.policy.masking.fields import Fields

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

# These have to end the name, or else email_verified and phone_type would count.
_PERSONAL = re.compile(
    r"""(^|\ )(
        e\ ?mail(\ ?address)? | (tele)?phone(\ ?(number|no))? | mobile\ (number|no) | fax(\ number)?
      | (street|home|postal|billing|shipping|mailing)\ address | address\ line | street | ip\ address
      | birth\ ?(date|day) | date\ of\ birth | dob
      | ssn | social\ security(\ number)? | (passport|licen[cs]e|card|account|tax)\ number | (national|tax)\ id
      | passport | iban | credit\ card | cvv | cvc | salary
      | (pass(word|wd|phrase)|pwd)(\ (hash|digest))? | secret(\ key)? | (api|private)\ ?key
      | (access|refresh|auth|api|session|reset)\ token
    )(e?s)?$ | ^(address|mobile)$""",
    re.VERBOSE,
)
_FLAG = re.compile(r"(is|has|allows?|can|show|hide|keep|use|send|enabled?|require[sd]?|must|verif(y|ied)|notify) ")


def personal(names: Iterable[str]) -> list[str]:
    """Those of `names` that look so. A name may be qualified, as in `customer.email`."""
    return [name for name in names if _looks_personal(name.rpartition(".")[2])]


def unmasked(key: str, names: Iterable[str], grant: Grant) -> list[str]:
    """The personal ones that `grant` would show, of the names that `mask.<key>` could hold."""
    if key == "columns":
        admitted = [name for name in personal(names) if grant.admits([name.rpartition(".")[0]])]
        return [name for name in admitted if not matches(grant.mask.columns, [name])]
    masked = Fields(grant.mask.fields)
    return [name for name in personal(names) if not masked.leaf(name)]


def _looks_personal(name: str) -> bool:
    words = " ".join(_WORD.findall(name)).lower()
    return bool(_PERSONAL.search(words)) and not _FLAG.match(words)
