"""The one path that every call takes. Start at `dispatcher.py`."""
