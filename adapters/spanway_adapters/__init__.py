"""The adapters that ship with Spanway."""
