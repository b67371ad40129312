"""What the ranker knows of English, and of the words that software uses everywhere. Nothing here is about one API."""

from spanway.catalog.search.entry import Effect


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _groups(text: str) -> list[frozenset[str]]:
    return [_words(group) for group in text.split(",")]


STOP_WORDS = _words("""
    a about also am an and any are as at be been being both but by can could did do does each either every for from
    had has have he her here him his how i if in into is it its just many may might much must need of on onto or our
    please s shall she should so some such t than that the their them then there these they this those to us very
    want was we were what when where whether which while who whom whose why will with would you your
""")

IRREGULAR = {
    "people": "person", "children": "child", "men": "man", "women": "woman", "indices": "index", "analyses": "analysis",
    "bought": "buy", "built": "build", "made": "make", "paid": "pay", "ran": "run", "sent": "send", "sold": "sell",
    "spent": "spend", "taught": "teach", "won": "win", "written": "write", "wrote": "write",
}  # fmt: skip

VERBS: dict[Effect, frozenset[str]] = {
    "read": _words("""
        get give return list show fetch retrieve read view display see find search look lookup tell count check
        inspect describe download what which who whom whose when where why how is are was were does do did
    """),
    "create": _words("create add make insert post register upload submit send invite"),
    "update": _words("update change edit modify rename set patch replace move mark put"),
    "delete": _words("delete remove destroy drop erase purge revoke clear"),
}
"""Words that, at the head of a clause, say what kind of thing is to be done."""

INSTRUCTIONS = _words("""
    give tell show return display list find get all number count total average sum maximum minimum most least
    highest lowest largest smallest more less fewer greater top first last different distinct unique ordered
    sort sorted ascending descending alphabetical corresponding named called titled not no only one two three
""")
"""These more often say how to answer than what to look for."""

ALIKE = _groups("""
    get retrieve fetch read show view inspect describe details, list all enumerate browse,
    search find lookup look query, create add new make insert register, update change edit modify rename set patch,
    delete remove destroy drop erase, clear purge prune clean, run execute start trigger launch,
    stop cancel abort terminate, enable activate, disable deactivate, copy duplicate clone, restore recover undelete,
    latest recent newest, user person member, customer client buyer, employee staff, vendor supplier,
    company organization business, image picture photo, folder directory, comment reply, email mail, price cost,
    buy purchase, sell sale
""")

SAME = _groups("""
    account acct, address addr, administrator admin, amount amt, application app, average avg,
    configuration config, count cnt, customer cust, database db, date dt, department dept, directory dir,
    document doc, environment env, information info, manager mgr, message msg, organization organisation org,
    package pkg, quantity qty, reference ref, repository repo, statistics stats, transaction tx txn, user usr,
    variable var, webhook hook, me myself authenticated current
""")

OWN = _words("my mine myself")
"""These ask for what belongs to whoever is logged in, which APIs call `me`."""

ARTICLES = _words("a an the this that my our all")
