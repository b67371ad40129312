"""From a document's schemas to those that a model reads and those that arguments are checked against."""
