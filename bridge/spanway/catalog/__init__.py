"""Which tools exist, what they are called, and who may see them."""
