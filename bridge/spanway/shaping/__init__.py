"""What a caller gets of a result: pages joined, parts selected, the whole fitted to a budget, and the way to go on."""
