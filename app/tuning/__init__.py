"""A search's candidates, as a table and as curves."""
