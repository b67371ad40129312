"""Text from a document, a backend or a model, made safe to show to a person."""


def printable(text: str, *, keep: str = "\n\t") -> str:
    """Spells out whatever could move a cursor, reorder a line or hide in it."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in keep else _escaped(char) for char in text)


def _escaped(char: str) -> str:
    """As JSON would, so that JSON stays JSON."""
    units = char.encode("utf-16-be", "surrogatepass")
    return "".join(f"\\u{units[at : at + 2].hex()}" for at in range(0, len(units), 2))
