"""What to probe, from the words on a command line."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from spanway.config.expansion import Expansion
from spanway.config.sources import Credential
from spanway.errors import ConfigError
from spanway.protocol.client import Command, Endpoint

_USAGE = "Write `spanway probe https://HOST/mcp` or `spanway probe -- COMMAND ARGUMENTS`."


def target_of(words: Sequence[str], headers: Mapping[str, str]) -> Endpoint | Command:
    """`${NAME}` is expanded in a URL and in headers. A command's words are its own."""
    expand = Expansion(Path.cwd()).expand
    url = expand(words[0])
    if "://" not in url:
        if headers:
            raise ConfigError("--header is for a server at a URL.", _USAGE)
        return Command(words)
    if len(words) > 1 or not url.lower().startswith(("http://", "https://")):
        raise ConfigError("A URL to probe starts with http:// or https://, and stands alone.", _USAGE)
    sent = expand(dict(headers))
    try:
        Credential(headers=sent)  # Also has their values struck from whatever is printed.
    except ValidationError:
        raise ConfigError("A --header needs a name without spaces and a value on one line.") from None
    if not all(value.isascii() for value in sent.values()):
        raise ConfigError("A --header holds a character outside ASCII.", "Check what was pasted.")
    return Endpoint(url, sent)
