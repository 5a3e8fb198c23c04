"""One module a method of pruning, each from a tree and its rows to a smaller tree."""
