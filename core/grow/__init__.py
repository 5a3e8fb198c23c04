"""Split search and tree growth."""
