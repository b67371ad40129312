"""Works out how to ask for the next page, from an operation's arguments and from its reply."""
