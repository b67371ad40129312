import random
import uuid

import pytest

from spanway.config.sources import Mask
from spanway.policy.masking import mask_value

EVERYTHING = Mask(detect=("email", "phone", "card"))


@pytest.mark.parametrize(
    "personal",
    [
        "ada@example.com",
        "Ada.Lovelace+maths@mail.example.co.uk",
        "o'brien@example.ie",
        "jörg@müller.example",
        "ada%2Bx%40example.com",
        "ada&#64;example.com",
        "+1 415 555 2671",
        "+14155552671",
        "+1 (415) 555-2671",
        "+1.415.555.2671",
        "+44 (0)20 7946 0958",
        "+55 (12) 3923-5555",
        "+49 30 901820",
        "(+33) 1 23 45 67 89",
        "%2B14155552671",
        "(415) 555-2671",
        "415-555-2671",
        "1-800-555-0199",
        "415.555.2671 ext. 12",
        "020 7946 0958",
        "07700 900123",
        "(02) 9332 3633",
        "01 23 45 67 89",
        "4111111111111111",
        "4111 1111 1111 1111",
        "5500-0000-0000-0004",
        "3782 822463 10005",
        "378282246310005",
        "6011000990139424",
        "2223003122003222",
        "4111 1111 1111 1111 123",
    ],
)
@pytest.mark.parametrize("sentence", ["{}", "Use {}.", "<{}>, twice: {}", "a\n{}\nb", "x={}&y=1"])
def test_personal_data_is_struck_out_of_its_text(personal, sentence):
    assert mask_value(sentence.replace("{}", personal), EVERYTHING) == sentence.replace("{}", "***")


@pytest.mark.parametrize(
    "harmless",
    [
        "2026-12-25",
        "2026-12-25T09:20:43.123456+01:00",
        "2026-12-25 09:20:43 +0100",
        "Fri Dec 25 09:20:43 +0000 2026",
        "25.12.2026",
        "01.02.2026 10.30",
        "20261225092043",
        "1766654443",
        "1766654443123456",
        "1766654443.000200",
        "192.168.100.200",
        "203.113.255.10",
        "1.0.0+20130313144700",
        "+37.774929,+122.419416",
        "+1234567.89",
        "978-3-16-148410-0",
        "0-306-40615-2",
        "ORD-415-555-2671",
        "4111111111111112",
        "0.4111111111111111",
        "ch_4111111111111111",
        "41111111-1111-1111-8111-111111111111",
        "lodash@4.17.21",
        "actions/checkout@v4",
        "@ada said so",
        "logo@2x.png",
        "git@example.com:team/repo.git",
        "@@ -1,3 +1,4 @@",
    ],
)
def test_ids_dates_and_versions_are_left_alone(harmless):
    assert mask_value(f"see {harmless} here", EVERYTHING) == f"see {harmless} here"


def test_random_ids_are_left_alone():
    chance = random.Random(1)
    ids = [str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(3000)]
    ids += [f"{chance.getrandbits(160):040x}" for _ in range(1000)]
    ids += [str(chance.randrange(10**digits)) for digits in (6, 9, 10, 12) for _ in range(500)]
    ids += [str(chance.randrange(10**digits, 10 ** (digits + 1))) for digits in (17, 18) for _ in range(500)]
    assert mask_value(ids, EVERYTHING) == ids


def test_the_name_of_a_member_settles_bare_digits():
    card = 4111111111111111
    given = {"id": card, "userId": str(card), "paid_with": card, "homePhone": "4155552671", "order": "4155552671"}
    assert mask_value(given, EVERYTHING) == given | {"paid_with": "***", "homePhone": "***"}
    assert mask_value("phone: 4155552671 or tel:5552671", EVERYTHING) == "phone: *** or tel:***"


def test_only_the_kinds_asked_for_are_struck():
    text = "ada@example.com +14155552671 4111111111111111"
    assert mask_value(text, Mask(detect=("phone",))) == "ada@example.com *** 4111111111111111"


def test_names_of_members_are_text_too_and_none_is_lost():
    masked = mask_value({"ada@example.com": 1, "bob@example.com": 2}, EVERYTHING)
    assert list(masked.values()) == [1, 2]
    assert "@" not in "".join(masked)


@pytest.mark.parametrize(
    "unit", ["a", "a@", "a.", "a@a-", "a'", "1", "1 ", "+1", "(", "4111 ", "tel ", "\\", '"', '"email"', "<email ", "&"]
)
def test_long_repetitive_text_does_not_hang(unit):
    text = "email @ 123456 " + unit * (300_000 // len(unit))
    assert mask_value(text, Mask(fields=("*mail*",), detect=EVERYTHING.detect)).startswith("email @ 123456")


def test_nothing_is_missed_or_lost_in_a_long_text():
    assert mask_value("ada@example.com, +1 415 555 2671\n" * 5000, EVERYTHING) == "***, ***\n" * 5000
