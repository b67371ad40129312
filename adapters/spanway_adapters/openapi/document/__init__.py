"""From a path or a URL to one model of the API, whatever the version of its document."""
