"""Ranks operations and tables against a sentence, with no model and no network."""

from spanway.catalog.search.entry import Effect, Entry
from spanway.catalog.search.index import Index

__all__ = ["Effect", "Entry", "Index"]
