"""The globs that open something up: `include`, `trusted` and `safe_functions`."""

from collections.abc import Iterable

from spanway.policy.grants import matches


def opens(globs: Iterable[str], schema: str, name: str, *, at_home: bool) -> bool:
    """Only a glob with a dot is held against the schema, or `shop_*` would match all of `shop_prod`.

    One without names what is `at_home`, in the default schema, and if it starts with a star what is in any.
    """
    for glob in globs:
        labels = [name] if at_home or glob.startswith("*") else []
        if matches([glob], [*labels, f"{schema}.{name}"] if "." in glob else labels):
            return True
    return False
