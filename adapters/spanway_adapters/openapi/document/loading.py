"""Loads a document and the files that it refers to, reaching no further than it may."""

import asyncio
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from spanway.adapter import ConfigError, Finding
from spanway_adapters.openapi import urls
from spanway_adapters.openapi.document import mistakes, syntax
from spanway_adapters.openapi.document.mistakes import Fetch
from spanway_adapters.openapi.document.references import DanglingError, Document, objects

MOST_FILES = 10_000
_AT_ONCE = 8
_JSON_REFERENCE = re.compile(rb'"\$ref"\s*:\s*"([^"]*)"')


@dataclass
class Loader:
    location: str
    folder: Path
    follow_origins: Collection[str]
    fetch: Fetch
    findings: list[Finding] = field(default_factory=list)
    _references: set[str] = field(default_factory=set)
    _bytes: int = 0

    async def load(self) -> Document:
        """Raises ConfigError for what is not a document, and CallError when its server is down."""
        if urls.is_remote(self.location):
            name = urls.shown(self.location)
            url, data = await self.fetch(self.location, None)
            base = url
        else:
            path = (self.folder / Path(self.location).expanduser()).resolve()
            name, url, base = self.location, "", path.as_uri()
            data = await asyncio.to_thread(_read, path, name)
        data = syntax.as_utf8(data)
        if mistakes.is_web_page(data):
            raise await mistakes.web_page(name, url, data, self.fetch)
        document, wanted = await asyncio.to_thread(self._open, name, url, base, data)
        while wanted := wanted - document.files.keys():
            wanted = await self._load_all(document, sorted(wanted))
        await asyncio.to_thread(self._report_dangling, document)
        return document

    def _open(self, name: str, url: str, base: str, data: bytes) -> tuple[Document, set[str]]:
        self._bytes = len(data)
        root = syntax.parse_lazily(data)
        written = set() if root is None else set(_JSON_REFERENCE.findall(data))
        self_contained = root is not None and all(each.startswith(b"#") and b"\\" not in each for each in written)
        if not self_contained:
            root = syntax.parse(data, name, self.findings.append)
        document = Document(name, url, data, mistakes.checked_root(root, name))
        document.files[base] = root
        if self_contained:
            self._references = {each.decode() for each in written}
            return document, set()
        return document, self._link(document, root, base)

    def _link(self, document: Document, tree: Any, base: str) -> set[str]:
        """Make each reference absolute, so that a node means the same wherever it is met. Gives the files named."""
        wanted, referring = set(), [node for node in objects(tree) if isinstance(node.get("$ref"), str)]
        for node in referring:
            written, _, fragment = node["$ref"].partition("#")
            if written or tree is not document.root:
                file = urls.join(base, written.replace("\\", "/")) if written else base
                if refusal := written and self._refusal(document, base, written, file):
                    file = f"refused:{written}"
                    document.files[file] = DanglingError(f"The $ref to {written} is not followed: {refusal}.")
                wanted.add(file)
                node["$ref"] = f"{file}#{fragment}"
            self._references.add(node["$ref"])
        return wanted

    def _refusal(self, document: Document, base: str, written: str, file: str) -> str:
        if not written.isprintable():
            return "it holds a control character"
        if urls.is_remote(file):
            allowed = urls.origin(file) in self._origins(document)
            return "" if allowed else f"add {urls.origin(file) or 'its origin'} to follow_origins if you trust it"
        if urls.is_remote(base):
            return "a fetched document cannot refer to a local file"
        if not file or re.match(r"[/\\]|[a-zA-Z][\w+.-]*:", unquote(written).strip()):
            return "only a relative path may lead to a local file"
        return "" if _is_json_or_yaml(file) else "only .json, .yaml and .yml files are read"

    def _origins(self, document: Document) -> set[str]:
        return {urls.origin(document.url), *self.follow_origins} - {""}

    async def _load_all(self, document: Document, files: list[str]) -> set[str]:
        if len(document.files) + len(files) > MOST_FILES:
            raise ConfigError(f"{document.name} refers to more than {MOST_FILES:,} files.", "Bundle it into fewer.")
        local = [file for file in files if not urls.is_remote(file)]
        remote = [file for file in files if urls.is_remote(file)]
        wanted = await asyncio.to_thread(lambda: [self._add(document, file, file, None) for file in local])
        for start in range(0, len(remote), _AT_ONCE):
            batch = remote[start : start + _AT_ONCE]
            origins = self._origins(document)
            fetched = await asyncio.gather(*(self.fetch(file, origins) for file in batch), return_exceptions=True)
            for file, outcome in zip(batch, fetched, strict=True):
                if isinstance(outcome, ConfigError):
                    document.files[file] = DanglingError(outcome.message)
                elif isinstance(outcome, BaseException):
                    raise outcome
                else:
                    wanted.append(await asyncio.to_thread(self._add, document, file, *outcome))
        return set().union(*wanted)

    def _add(self, document: Document, file: str, base: str, data: bytes | None) -> set[str]:
        """Parse one more file, reading it from disk unless it was fetched from `base`. Gives the files named."""
        name = urls.shown(file)
        try:
            if data is None:
                name = str(path := _path_of(file))
                if not _is_json_or_yaml(path.resolve().name):
                    raise ConfigError(f"{name} is a link to a file that is not JSON or YAML.")
                data = _read(path, name)
            self._bytes += len(data)
            document.files[file] = tree = syntax.parse(syntax.as_utf8(data), name, self.findings.append)
        except (ConfigError, ValueError, RuntimeError) as error:
            document.files[file] = DanglingError(getattr(error, "message", f"{name} is not a usable path."))
            return set()
        if self._bytes > syntax.LARGEST:
            raise syntax.too_large(f"{document.name} with the files it refers to")
        document.files.setdefault(base, tree)
        return self._link(document, tree, base)

    def _report_dangling(self, document: Document) -> None:
        reasons = set()
        for reference in self._references:
            try:
                document.locate(reference)
            except DanglingError as error:
                reasons.add(str(error))
        self.findings += [
            Finding("repaired", document.name, f"{reason} Any value is accepted in its place.")
            for reason in sorted(reasons)
        ]


def _is_json_or_yaml(name: str) -> bool:
    return name.lower().endswith((".json", ".yaml", ".yml"))


def _path_of(file: str) -> Path:
    from urllib.request import url2pathname

    return Path(url2pathname(urlsplit(file).path))


def _read(path: Path, name: str) -> bytes:
    try:
        if path.is_dir():
            raise ConfigError(f"{name} is a folder.", "Give the document's main file, such as openapi.yaml.")
        if path.stat().st_size > syntax.LARGEST:
            raise syntax.too_large(name)
        if not path.is_file():
            raise ConfigError(f"{name} is not a regular file.", "Save the document to a file first.")
        return path.read_bytes()
    except FileNotFoundError:
        raise ConfigError(f"There is no file {name}.", f"It was looked for in {path.parent}.") from None
    except OSError as error:
        raise ConfigError(f"{name} cannot be read: {error.strerror}.") from None
