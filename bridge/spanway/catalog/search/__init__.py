"""Ranks operations and tables against a sentence, with no model and no network."""

from spanway.catalog.search.entry import Entry

__all__ = ["Entry"]
