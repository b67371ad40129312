"""Finds email addresses, phone numbers and card numbers in text.

Every pattern starts at the beginning of a run of its own characters or has a bounded length, so time is linear.
"""

import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache

from spanway.abandoning import checkpoint
from spanway.config.sources import Detector
from spanway.echoes import HIDDEN

_AT = r"@|%40|&#0*64;|&#x0*40;|&commat;|\\u0040"
_ANY_AT = re.compile(_AT)
_EMAIL = re.compile(
    rf"(?<![\w.+-])[\w.+-]++(?:(?:%2[Bb]|')[\w.+-]++){{0,3}}(?:{_AT})(?:[\w-]{{1,63}}+\.){{1,8}}[^\W\d_][\w-]{{1,62}}"
)
# An SSH remote, and an image for dense screens such as logo@2x.png.
_NOT_EMAIL = re.compile(r"git@.*|.*@\d(\.\d)?x\.\w+")

_GAP = "[ \u00a0\u2011\u2013.-]"
_PHONE = re.compile(
    rf"""(?=[+(%\d]) (?<![\w+]) (?<!\w[./-]) (?<!\d[:,])
    (?: (?:\+|%2B|\(\+) [1-9] (?:(?:{_GAP}?\(|\){_GAP}?|{_GAP})?\d){{7,15}}    # +44 (0)20 7946 0958
      | (?:1{_GAP}?)? \([2-9]\d\d\) {_GAP}? \d{{3}} {_GAP}? \d{{4}}            # (415) 555-2671
      | (?:1{_GAP})? [2-9]\d\d (?P<gap>{_GAP}) \d{{3}} (?P=gap) \d{{4}}        # 415-555-2671
      | \(0\d{{1,4}}\) {_GAP}? \d{{3,4}} {_GAP}? \d{{3,4}}                     # (02) 9332 3633
      | 0[1-9]\d{{0,3}} (?P<dash>[ -]) \d{{3,4}} (?P=dash) \d{{3,4}}           # 020 7946 0958
      | 0[1-9]\d{{1,3}} [ ] \d{{6,8}}                                          # 07700 900123
      | 0[1-9] (?P<dot>[ .]) \d\d (?:(?P=dot)\d\d){{3}}                        # 01 23 45 67 89
    ) (?:[ ]?(?:x|ext\.?)[ ]?\d{{1,5}})? (?!\w|[.:-]\d|-\w{{4}})""",
    re.VERBOSE,
)
_SIGNED_DECIMAL = re.compile(r"\+(\d{4,}\.\d+|\d{2,3}\.\d{5,8})")
_CALLED_PHONE = re.compile(
    r"(?i)(\b(?:tel|(?:tele)?phone|mobile|fax)(?: number| no\.?)?(?: is)?[:=\s]{1,3})\+?\(?\d(?:[ ().-]{0,2}\d){6,14}\b"
)
_ONLY_PHONE = re.compile(r"\+?\(?\d(?:[ ()./-]{0,3}\d){6,14}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")

_CARD = re.compile(
    rf"""(?=[2-6]) (?<!\w) (?<!\w[.-])
    (?: \d{{14,19}} | \d{{13}}
      | \d{{4}} (?P<gap>{_GAP}) (?: \d{{6}} (?P=gap) \d{{4,5}}
                                  | \d{{4}} (?P=gap) \d{{4}} (?P=gap) \d{{3,4}} (?P<tail>(?P=gap)\d{{3}}\b)? )
    ) (?!\w|-\w|\.\d)""",
    re.VERBOSE,
)
# Cards of 13 and 19 digits are rare, and ids of those lengths are not: they count only when written or named as cards.
_COMMON_CARD = re.compile(
    r"(4\d|5[0-8]|2[2-7]|35|6[02457])\d{14}|3[47]\d{13}|3[0689]\d{12}",
)
_DIGITS = re.compile(r"\d\D{0,2}\d\D{0,2}\d\D{0,2}\d\D{0,2}\d\D{0,2}\d")
_PIECE = 50_000
_SEAM = re.compile(r'[\n<>"]|, ')
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NAMES = {
    "phone": {"phone", "phones", "telephone", "tel", "mobile", "cell", "cellphone", "phonenumber", "fax", "msisdn"},
    "card": {"card", "cards", "cardnumber", "creditcard", "pan", "cc"},
}


def strike(text: str, kinds: Collection[Detector], name: str, found: set[str]) -> str:
    """`text` with what is detected struck out. `name` is the member that holds it, and `found` gains the kinds hit."""
    if len(text) > _PIECE:
        return "".join(_strike(piece, kinds, name, found) for piece in _pieces(text))
    return text if len(text) < 6 else _strike(text, kinds, name, found)


def _pieces(text: str) -> Iterator[str]:
    """A pattern holds the interpreter until it has run, so a long text is read in pieces that no match can span."""
    start = 0
    while start < len(text):
        checkpoint()
        seam = _SEAM.search(text, start + _PIECE)
        end = seam.end() if seam else len(text)
        yield text[start:end]
        start = end


def _strike(text: str, kinds: Collection[Detector], name: str, found: set[str]) -> str:
    numeric = _DIGITS.search(text) is not None
    for kind, finder in _FINDERS.items():
        if kind in kinds and (numeric or kind == "email"):
            struck = finder(text, _meaning(name[-64:]))
            if struck != text:
                found.add(kind)
                text = struck
    return text


@lru_cache(maxsize=4096)
def _meaning(name: str) -> str:
    """What a member's name says that it holds: an id, a phone, a card, or nothing."""
    words = [word.lower() for word in _NAME_WORD.findall(name)]
    if words and words[-1] in ("id", "ids", "gid", "sid", "uid", "uuid"):
        return "id"
    while words and words[-1] in ("number", "numbers", "num", "no", "home", "work"):
        words.pop()
    return next((kind for kind, names in _NAMES.items() if words and words[-1] in names), "")


def _emails(text: str, meaning: str) -> str:
    if not _ANY_AT.search(text):
        return text
    return _EMAIL.sub(lambda match: match[0] if _NOT_EMAIL.fullmatch(match[0]) else HIDDEN, text)


def _phones(text: str, meaning: str) -> str:
    if meaning == "phone" and _ONLY_PHONE.fullmatch(text) and not _DATE.fullmatch(text):
        return HIDDEN
    text = _PHONE.sub(lambda match: match[0] if _SIGNED_DECIMAL.fullmatch(match[0]) else HIDDEN, text)
    return _CALLED_PHONE.sub(rf"\1{HIDDEN}", text)


def _cards(text: str, meaning: str) -> str:
    if meaning == "id" and text.isdigit():
        return text

    def struck(match: re.Match[str]) -> str:
        digits = re.sub(r"\D", "", match[0])
        if (match["gap"] or meaning == "card" or _COMMON_CARD.fullmatch(digits)) and _passes_luhn(digits):
            return HIDDEN
        # Three digits after a card are more often its security code than its end.
        return HIDDEN if match["tail"] and _passes_luhn(digits[:-3]) else match[0]

    return _CARD.sub(struck, text)


def _passes_luhn(digits: str) -> bool:
    values = [int(digit) for digit in reversed(digits)]
    return (sum(values[::2]) + sum(sum(divmod(2 * value, 10)) for value in values[1::2])) % 10 == 0


# Cards come before phones, whose looser patterns could strike half of one.
_FINDERS: dict[Detector, Callable[[str, str], str]] = {"email": _emails, "card": _cards, "phone": _phones}
